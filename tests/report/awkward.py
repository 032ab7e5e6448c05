"""Names that must stay text in a page, a figure and a spreadsheet."""

SCRIPT = "</script><script>alert(1)</script>"
IMAGE = '"><img src=x onerror=alert(2)>'
MATH = r"_$\frac{$ 東京"
NAME = "../<i>zip"
