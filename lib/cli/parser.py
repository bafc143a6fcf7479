"""An argparse wrapper with two levels of help: -h fits one screen, --help lists every option."""

import argparse
import shlex
import sys
from collections.abc import Sequence
from typing import Any, NoReturn, Protocol

from ..utils.errors import DslrError

COMMON_OPTIONS = "common options"


class OptionAdder(Protocol):
    """Adds an option to a group. `usage` is written as --help shows it: "-o --output FILE"."""

    def __call__(self, usage: str, help_text: str, **kwargs: Any) -> None: ...


class _RaisingArgumentParser(argparse.ArgumentParser):
    """Raises DslrError on invalid arguments, instead of exiting."""

    def error(self, message: str) -> NoReturn:
        raise DslrError(f"{message} (see --help)")


class Parser:
    """The argument parser of one command. `examples` are argument lists that --help shows."""

    def __init__(self, usage: str, description: str, *examples: str) -> None:
        parser_kwargs: dict[str, Any] = {
            "usage": f"%(prog)s {usage} [options]",
            "description": description,
            "formatter_class": argparse.RawDescriptionHelpFormatter,
            "add_help": False,
            "allow_abbrev": False,  # A new option could make an abbreviation ambiguous.
        }
        example_lines = "\n".join(f"  %(prog)s {example}" for example in examples)
        self._full_parser = _RaisingArgumentParser(
            epilog=f"examples:\n{example_lines}", **parser_kwargs
        )
        self._short_parser = _RaisingArgumentParser(
            epilog="--help lists every option, with examples.", **parser_kwargs
        )
        self.prog = self._full_parser.prog

    def add_file_argument(self, name: str, help_text: str, **kwargs: Any) -> None:
        """Add the positional argument `name`, passing `kwargs` to argparse."""
        for parser in (self._full_parser, self._short_parser):
            parser.add_argument(name, metavar=name.upper(), help=help_text, **kwargs)

    def add_group(self, title: str) -> OptionAdder:
        """Create the option group `title`, and return its adder. -h shows only COMMON_OPTIONS."""
        parsers = (
            (self._full_parser, self._short_parser)
            if title == COMMON_OPTIONS
            else (self._full_parser,)
        )
        groups = [parser.add_argument_group(title) for parser in parsers]

        def add_option(usage: str, help_text: str, **kwargs: Any) -> None:
            *flags, last_token = usage.split()
            for group in groups:
                if last_token.startswith("-"):
                    group.add_argument(
                        last_token, help=help_text, **{"action": "store_true", **kwargs}
                    )
                else:
                    group.add_argument(*flags, metavar=last_token, help=help_text, **kwargs)

        return add_option

    def parse_args(self, argv: Sequence[str] | None) -> argparse.Namespace:
        """Parse `argv`, or print the help and exit. The result's `command` is the command line."""
        tokens = list(sys.argv[1:] if argv is None else argv)
        option_tokens = tokens[: tokens.index("--")] if "--" in tokens else tokens
        for flag, parser in (("--help", self._full_parser), ("-h", self._short_parser)):
            if flag in option_tokens:
                parser.print_help()
                parser.exit()
        namespace = argparse.Namespace(command=shlex.join([self.prog, *tokens]))
        return self._full_parser.parse_intermixed_args(tokens, namespace)
