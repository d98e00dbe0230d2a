"""Tables of well-known programs, where the usual names would fall short."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Export:
    """`recognised_by` has simplified names. A table need not have all the columns in `tags`."""

    recognised_by: tuple[str, ...] = ()
    id: str = ""
    tags: tuple[str, ...] = ()
    separator: str | None = None


EXPORTS = {
    "Goodreads": Export(("bookid", "bookshelves"), tags=("Bookshelves",), separator=","),
    "Jira": Export(("issuekey", "issueid"), separator=","),
    "Pocket": Export(("url", "timeadded", "status"), separator="|"),
    "Raindrop": Export(("url", "excerpt", "folder"), separator=","),
    "Scopus": Export(("eid", "sourcetitle"), separator=";"),
    "Shopify": Export(("handle", "vendor"), separator=","),
    "Shopify, newer": Export(("urlhandle", "vendor"), separator=","),
    "Web of Science": Export(("pt", "ti", "ut"), id="UT", tags=("DE", "ID"), separator=";"),
    "Web of Science, Excel": Export(
        ("utuniquewosid",), tags=("Author Keywords", "Keywords Plus"), separator=";"
    ),
    "WooCommerce": Export(("sku", "visibilityincatalog"), separator=","),
    # Chapters share their book's address and DOI.
    "Zotero": Export(("key", "itemtype", "publicationyear"), id="Key", separator=";"),
}
