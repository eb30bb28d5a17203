import shapely

from pix2g_kg.exporters.ifc.solids import profiles


def test_a_stray_line_that_an_overlay_left_beside_an_area_is_dropped():
    floor = shapely.box(0, 0, 4, 3)
    (profile,) = profiles(shapely.GeometryCollection([floor, shapely.LineString([(5, 0), (5, 1)])]))
    assert profile.equals(floor)
