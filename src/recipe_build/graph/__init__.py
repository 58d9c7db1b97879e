"""One networkx graph of a project: circles, closures, orders, and what a change affects."""
