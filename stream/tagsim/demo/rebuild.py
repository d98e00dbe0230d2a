"""Makes the sample anew: `apt-cache dumpavail | python -m tagsim.demo.rebuild`."""

import gzip
import json
import random
import sys
from email import message_from_string
from pathlib import Path

SIZE = 6000
MIN_TAGS = 3
SECTIONS = {
    *("admin", "database", "editors", "electronics", "fonts", "games", "graphics", "hamradio"),
    *("mail", "math", "net", "science", "sound", "tex", "text", "vcs", "video", "web", "x11"),
}


def main() -> None:
    packages = {}
    for stanza in map(message_from_string, sys.stdin.read().split("\n\n")):
        name, section = stanza["Package"], stanza["Section"]
        tags = stanza.get("Tag", "").replace(",", " ").split()
        if section in SECTIONS and len(tags) >= MIN_TAGS:
            packages[name] = {"id": name, "tags": tags, "label": section}
    names = random.Random(0).sample(sorted(packages), min(SIZE, len(packages)))
    lines = "".join(json.dumps(packages[name]) + "\n" for name in names)
    Path(__file__).with_name("debian.jsonl.gz").write_bytes(gzip.compress(lines.encode(), mtime=0))


if __name__ == "__main__":
    main()
