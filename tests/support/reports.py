"""Inputs with characters that are special in an output format, and reading a page's data."""

import json

HTML_INJECTION = "</script><img src=x onerror=document.title='ran'><!--"
SPECIAL_FILE_NAME = "[a](b), @you`%0A.py"


def read_page_data(path):
    """Return the JSON data in the HTML report at `path`."""
    html = path.read_text("utf-8")
    return json.loads(html.partition('type="application/json">')[2].partition("</script>")[0])
