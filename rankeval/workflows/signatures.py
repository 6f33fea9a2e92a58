"""Makes the options behind `**options: Unpack[...]` visible to `help`, and checks them in each call."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, cast, get_args

from rankeval.errors import UsageError
from rankeval.options.declaration import declared, require_valid


def public[Function: Callable[..., Any]](function: Function) -> Function:
    """A wrong argument or option becomes a `UsageError`. Defaults are left for `with_defaults` to fill in."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    (kind,) = get_args(rest.annotation)
    own_names = [parameter.name for parameter in own]
    name = function.__qualname__.removesuffix(".__init__")

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        options = {key: value for key, value in keywords.items() if key not in own_names}
        require_valid(kind, options, name, own_names)
        try:
            return function(*arguments, **keywords)
        except TypeError:
            require_fitting(arguments, keywords)
            raise

    def require_fitting(arguments: Any, keywords: Any) -> None:
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise UsageError(f"{name}({', '.join(own_names)}, ...): {error}.") from None

    keywords = [
        inspect.Parameter(key, inspect.Parameter.KEYWORD_ONLY, default=option.default, annotation=option.type)
        for key, option in declared(kind).items()
    ]
    lines = [f"    {key}: {option.described()}" for key, option in declared(kind).items()]
    checked.__dict__["__signature__"] = signature.replace(parameters=[*own, *keywords])
    checked.__doc__ = "\n".join([inspect.getdoc(function) or "", "", "Keyword Args:", *lines])
    return cast(Function, checked)
