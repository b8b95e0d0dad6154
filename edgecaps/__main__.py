"""The entry point of `python -m edgecaps`, which is also how torchrun starts edgecaps."""

from edgecaps.cli.app import main

main()
