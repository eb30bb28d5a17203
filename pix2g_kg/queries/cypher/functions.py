"""The functions whose answers the embedded engine shares with Neo4j, and how it must be asked."""

from __future__ import annotations

import math
import time

from pix2g_kg.queries.cypher.context import Context, require, trap
from pix2g_kg.queries.cypher.mistakes import nearest
from pix2g_kg.queries.cypher.operators import INFINITY, as_text
from pix2g_kg.queries.cypher.values import FLOAT, NUMBER, NUMBERS, Type, Value, either, item_of, key_text, list_of
from pix2g_kg.schema.errors import QueryError
from pix2g_kg.store.results import KEY_PREFIX

_KEYS = f"[k IN keys({{0}}) WHERE k STARTS WITH '{KEY_PREFIX}' | substring(k, {len(KEY_PREFIX)})]"
_LOG = f"CASE WHEN {{0}} = 0 THEN -{INFINITY} WHEN {{0}} < 0 THEN 0 * {INFINITY} ELSE NAME({{0}}) END"
_POSITIVE = f"CASE WHEN {{1}} >= 0 THEN NAME({{0}}, {{1}}) ELSE {trap('a negative or null length')} END"
# The engine's startNode() is a mere reference, which neither prints nor groups as a node.
_WHOLE_NODE = "[ref IN [NAME({0})] | head([(ref)-[*0..0]->(whole) | whole])][0]"
_SPACED = f"CASE WHEN {{0}} =~ '(?i).*[0-9.][fd]|.*(inf|nan|infinity)' THEN {trap('such text as a number')} ELSE "
_MONTHS = "duration.inMonths(date({0}), date({0}) + duration.inDays({0}, {1}))"
_DAYS_AND_SECONDS = "[d IN [duration.inDays({0} + months, {1})] | d + duration.inSeconds({0} + months + d, {1})][0]"
# The engine's own duration.between() counts no months.
_BETWEEN = f"[months IN [{_MONTHS}] | months + {_DAYS_AND_SECONDS}][0]"
_MOMENT = "datetime localdatetime date"
_EPOCH_UNITS = {("epochSeconds",): "seconds", ("epochMillis",): "milliseconds"}

# Kinds of the arguments; kind of the result ('same' as the first argument, its 'item', or a list with '[]'); template.
_FUNCTIONS: dict[tuple[str, ...], tuple[str, ...]] = {
    **{(name, "number"): ("float",) for name in ("ceil", "floor", "exp", "degrees", "radians")},
    **{(name, "number"): ("float",) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    **{(name, "number"): ("float", _LOG) for name in ("log", "log10")},
    ("abs", "number"): ("same",),
    ("sign", "number"): ("integer",),
    ("atan2", "number", "number"): ("float",),
    ("sqrt", "number"): ("float", f"CASE WHEN {{0}} < 0 THEN 0 * {INFINITY} ELSE sqrt({{0}}) END"),
    ("round", "number"): ("float", "CASE WHEN {0} < 0 THEN floor({0} + 0.5) ELSE round({0}) END"),
    ("pi",): ("float",),
    ("e",): ("float", repr(math.e)),
    ("rand",): ("float",),
    ("isnan", "number"): ("boolean", "{0} <> {0}"),
    **{(name, "string"): ("string",) for name in ("tolower", "toupper", "trim", "ltrim", "rtrim")},
    ("lower", "string"): ("string", "toLower({0})"),
    ("upper", "string"): ("string", "toUpper({0})"),
    **{(name, "string", "integer"): ("string", _POSITIVE) for name in ("left", "right", "substring")},
    ("substring", "string", "integer", "integer"): (
        "string",
        _POSITIVE.replace(">= 0", ">= 0 AND {2} >= 0").replace("{1})", "{1}, {2})"),
    ),
    ("replace", "string", "string", "string"): ("string",),
    ("split", "string", "string"): ("string[]",),
    ("reverse", "string"): ("string", "substring(reverse({0} + '.'), 1)"),
    ("tointeger", "string integer boolean"): ("integer",),
    ("tointeger", "number"): (
        "integer",
        f"CASE WHEN {{0}} IS NULL OR abs({{0}}) < 9e18 THEN toInteger({{0}}) ELSE {trap('so large an integer')} END",
    ),
    ("tofloat", "number"): ("float",),
    ("tofloat", "string"): ("float", _SPACED + "toFloat(trim({0})) END"),
    ("toboolean", "string boolean"): ("boolean",),
    ("size", "list string"): ("integer",),
    ("isempty", "list string"): ("boolean", "size({0}) = 0"),
    **{(name, "list"): ("item",) for name in ("head", "last")},
    **{(name, "list"): ("same",) for name in ("tail", "reverse")},
    ("range", "integer", "integer"): ("integer[]",),
    ("range", "integer", "integer", "integer"): ("integer[]",),
    ("nullif", "any", "any"): ("same", "CASE WHEN {0} = {1} THEN null ELSE {0} END"),
    ("keys", "node relationship map"): ("string[]", _KEYS),
    ("properties", "node relationship map"): ("map",),
    ("labels", "node"): ("string[]",),
    ("type", "relationship"): ("string",),
    **{(name, "relationship"): ("node", _WHOLE_NODE) for name in ("startnode", "endnode")},
    ("length", "path"): ("integer",),
    ("nodes", "path"): ("node[]",),
    ("relationships", "path"): ("relationship[]",),
    **{(name, *kinds): (name,) for name in ("date", "datetime", "localdatetime") for kinds in ((), ("string",))},
    ("date", _MOMENT): ("date",),
    **{(name, _MOMENT, _MOMENT): ("duration",) for name in ("duration.indays", "duration.inseconds")},
    ("duration.inmonths", _MOMENT, _MOMENT): ("duration", _MONTHS),
    ("duration.between", _MOMENT, _MOMENT): ("duration", _BETWEEN),
    ("duration", "string"): ("duration",),
    ("point.distance", "point", "point"): (
        "float",
        "CASE WHEN {0}.@srid = {1}.@srid THEN sqrt(({0}.@x - {1}.@x) ^ 2 + ({0}.@y - {1}.@y) ^ 2 "
        "+ coalesce({0}.@z - {1}.@z, 0) ^ 2) END".replace("@", KEY_PREFIX),
    ),
    ("count",): ("integer", "count(*)"),
    ("count", "any"): ("integer",),
    ("collect", "any"): ("same[]",),
    **{(name, "any"): ("same",) for name in ("min", "max")},
    ("sum", "integer"): ("same",),
    ("sum", "number"): ("number",),
    ("avg", "number"): ("float",),
    ("stdev", "number"): ("float",),
    ("percentilecont", "number", "number"): ("float", "percentile_cont({0}, {1})"),
    ("percentiledisc", "integer", "number"): ("same", "toInteger(percentile_disc({0}, {1}))"),
    ("percentiledisc", "number", "number"): ("same", "percentile_disc({0}, {1})"),
}
AGGREGATES = "count", "collect", "min", "max", "sum", "avg", "stdev", "stdevp", "percentilecont", "percentiledisc"
_OTHERS = (
    "coalesce tostring timestamp point exists btrim char_length character_length cot haversin normalize "
    "randomuuid time localtime valuetype stdevp shortestpath allshortestpaths tobooleanlist tobooleanornull "
    "tofloatlist tofloatornull tointegerlist tointegerornull tostringlist tostringornull"
)
"""The rest of Neo4j's functions that have no dot in their names."""
_STRICT = "split", "reverse", "tointeger", "tofloat", "toboolean", "date", "datetime", "localdatetime", "duration"
"""Neo4j has more forms of these than are listed, or picks one by a type that we must know beforehand."""
_CARTESIAN = {("x", "y"): 7203, ("x", "y", "z"): 9157}
_MAX_DECIMALS = 9


def call(context: Context, name: str, arguments: list[Value], *, distinct: bool) -> Value:
    if distinct and name not in ("count", "collect", "sum", "avg", "min", "max"):
        return context.only_neo4j(f"DISTINCT in {name}()")
    if distinct and [argument.type for argument in arguments] == [NUMBER]:
        # Neo4j takes 1 and 1.0 for the same, and the engine does not.
        if name == "sum":
            return context.only_neo4j("sum(DISTINCT ...) of integers mixed with floats", "wrap them in toFloat()")
        if name in ("count", "avg"):
            arguments = [Value(f"toFloat({arguments[0].text})", FLOAT)]
    if special := _special(context, name, arguments):
        return special
    form = _form(name, [argument.type.kind for argument in arguments])
    if form is None:
        known = sorted({form[0] for form in _FUNCTIONS}.union(_OTHERS.split()))
        if name in ("id", "elementid"):
            return context.only_neo4j(f"{name}(), whose value is the server's own,", "use the uid property")
        if name not in known and "." not in name:
            raise QueryError(f"there is no function {name[:80]}(). {nearest(name, known)}")
        return context.only_neo4j(f"{name[:80]}({', '.join(argument.type.kind for argument in arguments)})")
    for argument, wanted in zip(arguments, form[1:], strict=True):
        require(argument, wanted, f"{name}()")
    if name.startswith("duration."):
        arguments = [_wall_clock(context, moment, arguments[0]) for moment in arguments]
    result, *template = _FUNCTIONS[form]
    if context.has_searched and form[1:] == ("path",):
        own = "size({0}.relationships)" if name == "length" else "{0}.NAME"
        template = [f"CASE WHEN valueType({{0}}) STARTS WITH 'MAP' THEN {own} ELSE NAME({{0}}) END"]
    plain = f"{name}({'DISTINCT ' * distinct}{', '.join(argument.text for argument in arguments)})"
    text = context.fill(template[0].replace("NAME", name), *arguments) if template else plain
    first = arguments[0].type if arguments else Type("any")
    kind = {"same": first, "item": item_of(first)}.get(base := result.removesuffix("[]")) or Type(base)
    return Value(text, kind if base == result else list_of(kind))


def _form(name: str, kinds: list[str]) -> tuple[str, ...] | None:
    """The first form that the arguments fit; else the widest, which will then say what it takes."""
    forms = [form for form in _FUNCTIONS if form[0] == name and len(form) == len(kinds) + 1]
    for form in forms:
        pairs = zip(kinds, form[1:], strict=True)
        if all(kind in (*wanted.split(), "null") or (kind in NUMBERS and "number" in wanted) for kind, wanted in pairs):
            return form
    return forms[-1] if forms and name not in _STRICT else None


def _wall_clock(context: Context, moment: Value, origin: Value) -> Value:
    """The engine measures between two clocks' readings, so a datetime is first read in the zone of the origin."""
    if moment.type.kind == "any":
        return context.only_neo4j("the time between values of unknown type")
    if moment.type.kind != "datetime":
        return moment
    shift = " + duration({{seconds: {1}.offsetSeconds - {0}.offsetSeconds}})" * (origin.type.kind == "datetime")
    named_zone = f"WHEN toString({{0}}) ENDS WITH ']' THEN {trap('the time since or until a datetime in a named zone')}"
    template = f"CASE WHEN {{0}} IS NULL OR {{1}} IS NULL THEN null {named_zone} ELSE {{0}}{shift} END"
    return Value(context.fill(template, moment, origin), moment.type)


def _special(context: Context, name: str, arguments: list[Value]) -> Value | None:
    match name, arguments:
        case "coalesce", [_, *_]:
            return Value(f"coalesce({', '.join(a.text for a in arguments)})", either(a.type for a in arguments))
        case "tostring", [value]:
            return as_text(context, value)
        case "timestamp", []:
            return context.constant(time.time_ns() // 1_000_000)
        case "exists", _:
            raise QueryError("exists() takes only a pattern. To test a property, write n.property IS NOT NULL.")
        case "round", [value, Value(constant=0)]:
            return call(context, name, [value], distinct=False)
        case "round", [value, Value(constant=int(decimals))] if 0 < decimals <= _MAX_DECIMALS:
            # Neo4j rounds the number as it is written, so 1.005 goes up although its float lies just below.
            scale, floor = f"{10**decimals}.0", f"floor(abs({{0}}) * {10**decimals})"
            up = f"CASE WHEN abs({{0}}) >= ({floor} + 0.5) / {scale} THEN 1 ELSE 0 END"
            template = f"sign({{0}}) * ({floor} + {up}) / {scale} + 0.0"
            return Value(context.fill(template, require(value, "number", "round()")), Type("float"))
        case "point" | "datetime" | "date" | "duration", [Value(type=Type(kind="map")) as fields]:
            return _from_fields(context, name, fields)
    return None


def _from_fields(context: Context, name: str, fields: Value) -> Value:
    keys = tuple(sorted(fields.type.fields))
    field = {key: f"{{0}}.{key_text(key)}" for key in keys if key.isalpha()}
    whole = len(field) == len(keys) > 0 and all(each.kind == "integer" for each in fields.type.fields.values())
    if name == "point" and keys in _CARTESIAN:
        entries = "".join(f", {key_text(key)}: toFloat({field[key]})" for key in keys)
        complete = " AND ".join(f"{text} IS NOT NULL" for text in field.values())
        template = f"CASE WHEN {complete} THEN {{{{{key_text('srid')}: {_CARTESIAN[keys]}{entries}}}}} END"
        return Value(context.fill(template, fields), Type("point", fields=dict.fromkeys(keys, Type("float"))))
    if name == "datetime" and whole and keys in _EPOCH_UNITS:
        template = f"datetime('1970-01-01T00:00Z') + duration({{{{{_EPOCH_UNITS[keys]}: {field[keys[0]]}}}}})"
    elif name != "point" and whole:
        template = f"{name}({{{{{', '.join(f'{key}: {text}' for key, text in field.items())}}}}})"
    else:
        return context.only_neo4j(f"this form of {name}()")
    return Value(context.fill(template, fields), Type(name))
