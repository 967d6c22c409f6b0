"""A scene's result in other programs' formats."""
