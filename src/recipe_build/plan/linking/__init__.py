"""From a target's objects and what it uses to the actions that archive and link."""
