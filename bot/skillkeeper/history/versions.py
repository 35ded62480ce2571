"""A skill's files at one commit, with links to files followed."""

import posixpath

from skillkeeper.git.trees import FOLDER, LINK, TreeEntry, Trees
from skillkeeper.history.blobs import Blobs
from skillkeeper.skills.layout import ROOT, SKILL_FILE, is_eval_file, own_files, prefix_of

_MAX_LINK_HOPS = 8


class Versions:
    def __init__(self, trees: Trees, blobs: Blobs) -> None:
        self.trees = trees
        self.blobs = blobs

    def of(self, tree: str | None, folder: str) -> tuple[dict[str, TreeEntry], set[str]]:
        """The files by relative path, and the repository paths that its links lead through."""
        prefix, targets = prefix_of(folder), set[str]()
        files = self.trees.files(tree, prefix)
        links = {path: entry for path, entry in files.items() if entry.mode == LINK}
        files.update((path, self._follow(tree, path, entry, targets)) for path, entry in links.items())
        skill_md = self.blobs.text(files.get(SKILL_FILE)) if folder == ROOT else ""
        return {path: files[prefix + path] for path in own_files(folder, files, skill_md)}, targets

    def _follow(self, tree: str | None, path: str, entry: TreeEntry, targets: set[str]) -> TreeEntry:
        """Inside the commit, never on disk. A link to no file stays a link, and so does one to eval cases."""
        for _ in range(_MAX_LINK_HOPS):
            if entry.mode != LINK:
                break
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), self.blobs.text(entry)))
            targets.add(path)
            target = None if path.startswith("/") or is_eval_file(path) else self.trees.find(tree, path)
            if target is None or target.mode == FOLDER:
                break
            entry = target
        return entry
