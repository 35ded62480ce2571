"""A repository's files, for tests that need many of them and no git."""

from skillkeeper.git.snapshots import Snapshot


class InMemory(Snapshot):
    def __init__(self, files):
        self.files = {file: text.encode() for file, text in files.items()}

    def _list(self):
        return ((path, 0o100644) for path in self.files)

    def _link(self, path):
        raise AssertionError("There are no links.")

    def _size(self, path):
        return len(self.files[path])

    def _bytes(self, path):
        return self.files[path]
