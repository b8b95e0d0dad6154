"""`python -m edgecaps`, which is also what torchrun starts."""

from edgecaps.cli.app import main

main()
