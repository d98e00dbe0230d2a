"""What the tests of the page share."""

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


def section(page, title):
    return page.locator(f"#inspector section:has(h3:text('{title}'))")


def articles():
    """One story over three days, whose kept fields have names of their own."""
    return [
        {
            "id": f"a/{n}",
            "tags": ["volcano", "eruption", "ash, lava"],
            "time": f"2024-05-0{1 + (n >= 10) + 2 * (n >= 30)}T10:{n:02}:00Z",
            "Schlagzeile": f"Eruption {n} </script>{MARKUP}",
            "Quelle": "javascript:alert(1)" if n % 2 else f"https://example.org/{n}",
        }
        for n in range(60)
    ]


KEEP = ["--keep-field", "Schlagzeile", "--keep-field", "Quelle"]
