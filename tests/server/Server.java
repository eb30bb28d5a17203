import java.nio.file.Path;
import java.util.Map;
import org.neo4j.dbms.api.DatabaseManagementServiceBuilder;

/** Takes a home folder that holds neo4j.conf, and the password of the user neo4j. */
public class Server {
    public static void main(String[] arguments) throws Exception {
        var home = Path.of(arguments[0]);
        var service = new DatabaseManagementServiceBuilder(home)
                .loadPropertiesFromFile(home.resolve("neo4j.conf"))
                .build();
        var system = service.database("system");
        if (system.executeTransactionally(
                "SHOW USERS", Map.of(), users -> (Boolean) users.next().get("passwordChangeRequired"))) {
            system.executeTransactionally(
                    "ALTER USER neo4j SET PASSWORD $password CHANGE NOT REQUIRED", Map.of("password", arguments[1]));
        }
        System.out.println("ready");
        // Standard input closes when whoever started the server ends, however that happens.
        System.in.readAllBytes();
        Runtime.getRuntime().halt(0);
    }
}
