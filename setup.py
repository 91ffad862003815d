"""Metadata is in setup.cfg. This file stamps each build with the commit it was made from."""

import subprocess
from pathlib import Path

from setuptools import setup
from setuptools.command.build_py import build_py
from setuptools.command.sdist import sdist

ROOT = Path(__file__).parent


def stamp(tree: str) -> None:
    """Record the commit, so that results from an installed package can cite it."""
    package = Path(tree, "gan2014")
    if (ROOT / ".git").exists() and package.is_dir():
        command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
        (package / "COMMIT").write_bytes(subprocess.check_output(command, cwd=ROOT))


class StampedBuild(build_py):
    def run(self) -> None:
        super().run()
        stamp(self.build_lib)


class StampedSource(sdist):
    def make_release_tree(self, base_dir: str, files: list[str]) -> None:
        super().make_release_tree(base_dir, files)
        stamp(base_dir)


setup(cmdclass={"build_py": StampedBuild, "sdist": StampedSource})
