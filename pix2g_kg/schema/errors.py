"""The one exception tree. Every message names the cause and, where there is one, the remedy."""


class Pix2gError(Exception):
    """Something that the user can put right. The command prints it without a traceback."""

    retryable = False

    def __reduce__(self) -> tuple[object, ...]:
        """Pickles the finished message, whatever a subclass's own constructor takes."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class InputError(Pix2gError):
    """A file, stream, setting or argument cannot be used."""


class MissingExtraError(Pix2gError):
    """The job needs an optional part that is not installed."""

    def __init__(self, job: str, extra: str) -> None:
        remedy = f'In the pix2g-kg folder, run: pip install ".[{extra}]" (docs/install.md gives sizes and other ways)'
        super().__init__(f"{job} needs the '{extra}' extra. {remedy}")


class SiteError(Pix2gError):
    """The site folder is missing, damaged, in use, or holds something else."""


class NotFoundError(Pix2gError):
    """No node, named query or route answers to the request."""


class QueryError(Pix2gError):
    """A query is malformed, is not read-only, or names something that the schema lacks."""


class NeedsNeo4jError(QueryError):
    """The embedded engine cannot promise Neo4j's answer to this query."""


class QueryLimitError(QueryError):
    """A query was stopped at its limit of time or memory."""


class TimeLimitError(Pix2gError):
    """A server stopped a request at its time limit."""


class LinkError(Pix2gError):
    """Neo4j, a robot or a mapper cannot be reached just now."""

    retryable = True
