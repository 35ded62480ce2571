"""All that is bent to suit a writer of one or two billion parameters, such as the demo's."""
