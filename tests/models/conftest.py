from support.wire import provider, running_provider  # noqa: F401
