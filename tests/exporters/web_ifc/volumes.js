// Prints {GlobalId: volume} for every space, wall and door that web-ifc can mesh.
const fs = require("fs");
const WebIFC = require("web-ifc");

function volumeOf(api, model, placed) {
  const geometry = api.GetGeometry(model, placed.geometryExpressID);
  const vertices = api.GetVertexArray(geometry.GetVertexData(), geometry.GetVertexDataSize());
  const indices = api.GetIndexArray(geometry.GetIndexData(), geometry.GetIndexDataSize());
  let sum = 0;
  for (let i = 0; i < indices.length; i += 3) {
    const [a, b, c] = [0, 1, 2].map((k) => vertices.subarray(6 * indices[i + k], 6 * indices[i + k] + 3));
    sum += a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) + a[2] * (b[0] * c[1] - b[1] * c[0]);
  }
  return Math.abs(sum) / 6;
}

(async () => {
  const api = new WebIFC.IfcAPI();
  await api.Init();
  const model = api.OpenModel(fs.readFileSync(process.argv[2]));
  const volumes = {};
  const types = [WebIFC.IFCSPACE, WebIFC.IFCWALL, WebIFC.IFCWALLSTANDARDCASE, WebIFC.IFCDOOR];
  api.StreamAllMeshesWithTypes(model, types, (mesh) => {
    let volume = 0;
    for (let i = 0; i < mesh.geometries.size(); i++) volume += volumeOf(api, model, mesh.geometries.get(i));
    volumes[api.GetLine(model, mesh.expressID).GlobalId.value] = volume;
  });
  console.log(JSON.stringify(volumes));
})();
