"""Checking plain values against a settings class with pydantic, and naming a fault in one line."""

import math
from typing import Any

from pydantic import AfterValidator, TypeAdapter, ValidationError, WrapValidator

from cosegnet.core.errors import InputError


def within(low: float = 0, high: float = math.inf) -> WrapValidator:
    """A constraint for `Annotated`: a finite number from `low` to `high`."""

    def check(value: Any, convert: Any) -> Any:
        number = convert(value)
        is_number = isinstance(number, int | float) and not isinstance(value, bool)
        if not (is_number and low <= number <= high and math.isfinite(number)):
            allowed = f"{low} or more" if high == math.inf else f"from {low} to {high}"
            raise ValueError(f"must be {allowed}, not {value}")
        return number

    return WrapValidator(check)


def such_that(test: Any, wanted: str) -> AfterValidator:
    """A constraint for `Annotated`: `test` of the value is true, and `wanted` says so in words."""

    def check(value: Any) -> Any:
        if not test(value):
            raise ValueError(f"must be {wanted}, not {value}")
        return value

    return AfterValidator(check)


def validated[T](schema: type[T], values: Any) -> T:
    """Build the dataclass `schema` from nested dicts, or raise `InputError` for the first fault."""
    try:
        return TypeAdapter(schema).validate_python(values, extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
    path = [part for part in fault["loc"] if isinstance(part, str)]
    # pydantic puts the kind of seed into the path.
    key = ".".join(path[:1] + path[2:] if path[:1] == ["seed"] else path) or "config"
    context = fault.get("ctx", {})
    match fault["type"]:
        case "unexpected_keyword_argument" | "extra_forbidden":
            raise InputError(f"unknown config key {key}")
        case "value_error":
            raise InputError(f"{key} {context['error']}")
        case "too_short":
            raise InputError(f"{key} is empty")
        case "literal_error" | "union_tag_invalid":
            choices = context.get("expected") or context["expected_tags"]
            listed = choices.replace("'", "").replace(" or ", ", ")
            raise InputError(
                f"{key} must be one of {listed}, not {context.get('tag', fault['input'])}"
            )
    raise InputError(f"{key}: {fault['msg']}")
