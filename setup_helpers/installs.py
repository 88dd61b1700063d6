"""Install fastiea as strangers would, away from the checkout and with no compiler, and run it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import tomllib
import urllib.request
import venv
from pathlib import Path

from setup_helpers.environment import ROOT, python_in

_EXTRAS = ("deap", "pygad", "pymoo", "timing", "web")


def _oldest() -> list[str]:
    """The lowest version that pyproject.toml allows of all that a user may install."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = (each for name in _EXTRAS for each in project["optional-dependencies"][name])
    floors = (each.split(">=") for each in (*project["dependencies"], *extras))
    return [f"{name}=={version}" for name, version in floors]


class Stranger:
    """A fresh environment, in which only its own programs are on the PATH."""

    def __init__(self, folder: Path) -> None:
        venv.create(folder, with_pip=True)
        self.folder, self.python = folder, python_in(folder)
        self.variables = os.environ | {"PATH": str(self.python.parent), "CC": "no-compiler"}

    def install(self, *requirements: str) -> None:
        # pip itself may need git, but it builds nothing with a compiler.
        command = [self.python, "-m", "pip", "install", "-q", *requirements]
        subprocess.run(command, cwd=self.folder, env=os.environ | {"CC": "no-compiler"}, check=True)

    def start(self, *arguments: str, **options: object) -> subprocess.Popen[str]:
        command = [self.python.with_name("fastiea"), *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=self.variables, text=True, **options)

    def run(self, *arguments: str, status: int = 0) -> str:
        process = self.start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output = process.communicate()[0]
        if process.returncode != status:
            raise SystemExit(
                f"fastiea {' '.join(arguments)} exited {process.returncode}:\n{output}"
            )
        return output

    def test(self, file: Path) -> None:
        """Run a copy of a file of tests, so that nothing else of the checkout is seen."""
        command = [self.python, "-m", "pytest", "-q", shutil.copy(file, self.folder)]
        subprocess.run(command, cwd=self.folder, env=self.variables, check=True)

    def serves_the_page(self) -> bool:
        process = self.start(
            "serve", "--no-browser", "--port=0", "--algorithm=SGA", stdout=subprocess.PIPE
        )
        try:
            url = next(
                found[0] for line in process.stdout if (found := re.search(r"http://\S+", line))
            )
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            paths = ("", "static/page.js", "static/page.css", "state")
            *files, state = (direct.open(url + path).read() for path in paths)
            return all(files) and len(json.loads(state)["designs"]) == 10
        finally:
            process.kill()
            process.communicate()


def check_installs(builder: Path, kinds: list[str]) -> None:
    """`builder` is a Python that has the `build` package. The git URL installs the last commit."""
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(
            [builder, "-m", "build", "-o", scratch, ROOT], check=True, capture_output=True
        )
        (wheel,), (sdist,) = (Path(scratch).glob(pattern) for pattern in ("*.whl", "*.tar.gz"))
        sources = {
            "wheel": (wheel.as_uri(), []),
            "sdist": (sdist.as_uri(), []),
            # Older pips refuse a URL that has no host.
            "git": (ROOT.as_uri().replace("file://", "git+file://localhost"), []),
            "oldest": (wheel.as_uri(), _oldest()),
        }
        for kind in kinds or sources:
            (url, pins), stranger = sources[kind], Stranger(Path(scratch, kind))
            constraints = Path(scratch, f"{kind}.txt")
            constraints.write_text("\n".join(pins))
            stranger.install(f"fastiea @ {url}", f"--constraint={constraints}")
            stranger.run("check")
            stranger.run("study", "--runs", "200")
            if "[web]" not in stranger.run("serve", "--no-browser", status=1):
                raise SystemExit("without its extra, fastiea serve does not name it")
            stranger.install(f"fastiea[{','.join(_EXTRAS)}] @ {url}", f"--constraint={constraints}")
            if not stranger.serves_the_page():
                raise SystemExit("the page is not served")
            stranger.test(ROOT / "tests" / "test_each_part.py")
            print(
                f"{kind}: installs, checks, studies, serves and runs each part", *pins, flush=True
            )
