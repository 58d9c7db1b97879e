"""`recipe import --check`: where a recipe's build differs from CMake's.

It shares no reading with the importer, so that it can catch the importer's mistakes. That asks
CMake what a project declares; this reads the commands that CMake wrote for Ninja or Make.
"""
