"""Install fastiea as strangers would, away from the checkout and with no compiler, and run it."""

import json
import os
import re
import subprocess
import tempfile
import urllib.request
import venv
from pathlib import Path

from setup_helpers.environment import ROOT, python_in


def _oldest() -> list[str]:
    """The lowest numba and numpy that pyproject.toml allows."""
    floors = re.findall(
        r'(?m)^    "(numba|numpy)>=([0-9.]+)",', (ROOT / "pyproject.toml").read_text()
    )
    return [f"{name}=={version}.0" for name, version in floors]


class Stranger:
    """A fresh environment, in which only its own programs are on the PATH."""

    def __init__(self, folder: Path) -> None:
        venv.create(folder, with_pip=True)
        self.folder, self.python = folder, python_in(folder)
        self.variables = os.environ | {
            "PATH": str(self.python.parent),
            "CC": "no-compiler",
            "NUMBA_CACHE_DIR": str(folder / "cache"),
        }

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
            stranger.install(f"fastiea @ {url}", *pins)
            stranger.run("check")
            stranger.run("study", "--runs", "200")
            if "[web]" not in stranger.run("serve", "--no-browser", status=1):
                raise SystemExit("without its extra, fastiea serve does not name it")
            stranger.install(f"fastiea[web] @ {url}", *pins)
            if not stranger.serves_the_page():
                raise SystemExit("the page is not served")
            print(f"{kind}: installs, checks, studies and serves", *pins, flush=True)
