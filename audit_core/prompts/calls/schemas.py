"""JSON Schemas, of a tool's arguments or of a reply. They are strangers' programs, so nothing in one is fetched."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from audit_core.prompts.values import decoded, json_text

MAX_SCHEMA_CHARACTERS = 100_000
MAX_SCHEMA_PARTS = 20_000  # With every reference written out.
_PATTERN_SECONDS = 1.0

# Datasets and providers name types as Python or Protocol Buffers do. None stands for any type.
_TYPE_NAMES = {
    **{"dict": "object", "float": "number", "double": "number", "int": "integer", "str": "string"},
    **{"bool": "boolean", "list": "array", "tuple": "array", "set": "array", "any": None, "type_unspecified": None},
}
_HOLD_NAMED_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions", "dependentSchemas")
_HOLD_SCHEMAS = (
    *("items", "prefixItems", "additionalItems", "additionalProperties", "contains", "propertyNames"),
    *("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "unevaluatedItems", "unevaluatedProperties"),
)
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")


def read_schema(value: Any, whose: str) -> str:
    """A valid schema as text, in JSON Schema's own words. `whose` names it in errors."""
    try:
        return _checked(json_text(decoded(value)))
    except ValueError as error:
        raise ValueError(f"the schema of {whose} {error}") from error


def breaks_schema(value: Any, schema: str) -> bool:
    """Raises ValueError if the schema is one that `read_schema` refuses."""
    try:
        return not _validator(_checked(schema)).is_valid(value)
    except (RecursionError, TimeoutError, OverflowError):
        return True


def _check_shape(schema: Any) -> None:
    """Formats are left unchecked, since that would hold patterns to Python's own dialect."""
    from jsonschema import Draft202012Validator, FormatChecker

    Draft202012Validator.check_schema(schema, format_checker=FormatChecker(formats=()))


@lru_cache(maxsize=4096)
def _checked(text: str) -> str:
    from jsonschema import SchemaError

    if len(text) > MAX_SCHEMA_CHARACTERS:
        raise ValueError(f"is over the limit of {MAX_SCHEMA_CHARACTERS:,} characters. Shorten it.")
    try:
        schema = _in_standard_words(json.loads(text))
        if not isinstance(schema, dict):
            raise ValueError('is not a JSON object. Write one such as {"type": "object"}.')
        _check_shape(schema)
        for count, part in enumerate(_parts(schema, schema, followed=(), at_same_value=()), 1):
            _check_patterns(part)
            if count > MAX_SCHEMA_PARTS:
                raise ValueError(f"has over {MAX_SCHEMA_PARTS:,} parts once its references are followed. Shorten it.")
    except SchemaError as error:
        place = ".".join(map(str, error.absolute_path))[:100]
        raise ValueError(f'is not valid JSON Schema at "{place}" ({error.message[:200]}). Mend it.') from error
    except RecursionError as error:
        raise ValueError("is nested too deeply. Flatten it.") from error
    return json.dumps(schema, ensure_ascii=False)


def _in_standard_words(schema: Any) -> Any:
    """The schema as its author meant it, in the words of the 2020-12 draft."""
    if isinstance(schema, list):
        return [_in_standard_words(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    # Without "$id" and "$schema", no reference can lead out of this document or into another draft.
    result = {
        key: value
        for key, value in schema.items()
        if key not in ("$id", "$schema") and (value is not None or key in ("const", "default"))
    }
    for key in result.keys() & _HOLD_SCHEMAS:
        result[key] = _in_standard_words(result[key])
    for key in result.keys() & _HOLD_NAMED_SCHEMAS:
        if isinstance(result[key], dict):
            result[key] = {name: _in_standard_words(each) for name, each in result[key].items() if each is not None}
    if isinstance(result.get("items"), list):
        result["prefixItems"] = result.pop("items")
    if isinstance(result.get("required"), bool):  # Some write it in each property. It is moved to their list below.
        del result["required"]
    if isinstance(schema.get("properties"), dict) and "required" not in result:
        marked = [
            name
            for name, each in schema["properties"].items()
            if isinstance(each, dict) and each.get("required") is True
        ]
        result |= {"required": marked} if marked else {}
    for key, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(result.get(key), bool) and result.pop(key) and bound in result:  # As in draft 4 and OpenAPI.
            result[key] = result.pop(bound)
    return _with_standard_type(result)


def _with_standard_type(schema: dict[str, Any]) -> dict[str, Any]:
    if "type" not in schema:
        return schema
    given = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    # "List[int]" is a list, and "str, optional" a string.
    words = [str(name).lower().replace(",", "[").partition("[")[0].strip() for name in given]
    names = [_TYPE_NAMES.get(word, word) for word in words]
    if None in names:
        return {key: value for key, value in schema.items() if key != "type"}
    if schema.get("nullable") is True:
        names.append("null")
    names = list(dict.fromkeys(names))
    return schema | {"type": names[0] if len(names) == 1 else names}


def _parts(schema: Any, root: Any, followed: tuple[str, ...], at_same_value: tuple[str, ...]) -> Iterator[Any]:
    """Every schema inside this one. A reference may lead back to its start, if it goes deeper into the value."""
    if not isinstance(schema, dict):
        return
    yield schema
    for reference in (schema[key] for key in _REFERENCES if key in schema):
        if reference in at_same_value:
            raise ValueError(f'refers to "{reference[:100]}" in a circle. Mend it.')
        if reference not in followed:
            yield from _parts(_resolved(reference, root), root, (*followed, reference), (*at_same_value, reference))
    for key in (*_HOLD_SCHEMAS, *_HOLD_NAMED_SCHEMAS):
        if key not in schema or (followed and key in ("$defs", "definitions")):
            continue
        inner = list(schema[key].values()) if key in _HOLD_NAMED_SCHEMAS else schema[key]
        stays = key in ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas")
        for each in inner if isinstance(inner, list) else [inner]:
            yield from _parts(each, root, followed, at_same_value if stays else ())


def _resolved(reference: str, root: Any) -> Any:

    if not reference.startswith("#"):
        raise ValueError(
            f'refers to the address "{reference[:100]}", and nothing is fetched. Copy what it names into "$defs".'
        )
    found = root
    try:
        for step in unquote(reference).removeprefix("#").removeprefix("/").split("/") if reference != "#" else ():
            found = found[int(step) if isinstance(found, list) else step.replace("~1", "/").replace("~0", "~")]
    except (LookupError, TypeError, ValueError) as error:
        raise ValueError(f'refers to "{reference[:100]}", which it does not hold. Mend it.') from error
    if not reference.startswith(("#/$defs/", "#/definitions/")) or reference.count("/") > 2:
        _check_shape(found)  # It may point at what is no schema.
    return found


def _check_patterns(part: dict[str, Any]) -> None:
    import regex

    for pattern in (part.get("pattern", ""), *part.get("patternProperties", ())):
        try:
            regex.compile(pattern)
        except regex.error as error:
            raise ValueError(f'has the pattern "{pattern[:100]}", which is not valid ({error}). Mend it.') from error


@lru_cache(maxsize=1024)
def _validator(schema: str) -> Any:
    from jsonschema import Draft202012Validator, validators
    from referencing import Registry

    # The library matches patterns with no time limit, and a pattern can take years.
    keywords = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _additional_properties,
    }
    if '"patternProperties"' in schema:
        keywords["unevaluatedProperties"] = lambda validator, rule, value, part: iter(())
    # An empty registry has no way to retrieve anything.
    return validators.extend(Draft202012Validator, keywords)(json.loads(schema), registry=Registry())


def _matches(pattern: str, text: str) -> bool:
    import regex

    return bool(regex.search(pattern, text, timeout=_PATTERN_SECONDS))


def _pattern(validator: Any, rule: Any, value: Any, part: dict[str, Any]) -> Iterator[Any]:
    if isinstance(value, str) and not _matches(rule, value):
        yield from validator.descend(value, False)


def _pattern_properties(validator: Any, rule: Any, value: Any, part: dict[str, Any]) -> Iterator[Any]:
    for key in value if isinstance(value, dict) else ():
        for pattern, schema in rule.items():
            if _matches(pattern, key):
                yield from validator.descend(value[key], schema)


def _additional_properties(validator: Any, rule: Any, value: Any, part: dict[str, Any]) -> Iterator[Any]:
    for key in value if isinstance(value, dict) else ():
        patterns = part.get("patternProperties", ())
        if key not in part.get("properties", ()) and not any(_matches(pattern, key) for pattern in patterns):
            yield from validator.descend(value[key], rule)
