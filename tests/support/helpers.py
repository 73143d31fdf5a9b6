"""Short helpers that are written twice."""

from tests.support.files import ROOT

TRUNCATE = (ROOT / "examples/web/text.js").read_text()
TRUNCATE_LABEL = (ROOT / "examples/web/cart.js").read_text().split("\n\n")[0] + "\n"
IS_RECORD = """function isRecord(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
"""
# By suffix: a helper of at most three lines, with the code that a file needs around it.
CLAMP_FUNCTIONS = {
    "py": "def clamp(value, low, high):\n    return max(low, min(value, high))\n",
    "js": "function clamp(value, low, high) {\n  return Math.max(low, Math.min(value, high));\n}\n",
    "ts": "const clamp = (n: number, low: number, high: number) => Math.max(low, Math.min(n, high));\n",
    "go": "package main\nfunc clamp(value, low, high int) int {\n\treturn max(low, min(value, high))\n}\n",
    "rs": "fn clamp(value: i32, low: i32, high: i32) -> i32 {\n    low.max(value.min(high))\n}\n",
    "c": "static int clamp(int n, int low, int high) {\n  return n < low ? low : n > high ? high : n;\n}\n",
    "cpp": "static int clamp(int n, int low, int high) {\n  return std::max(low, std::min(n, high));\n}\n",
    "kt": "private fun clamp(value: Int, low: Int, high: Int): Int {\n  return maxOf(low, minOf(value, high))\n}\n",
    "php": "<?php\nfunction clamp($value, $low, $high) {\n  return max($low, min($value, $high));\n}\n",
    "rb": "def clamp(value, low, high)\n  [low, [value, high].min].max\nend\n",
    "java": "class Box {\n  private static int clamp(int n, int low, int high) {\n    return Math.max(low, Math.min(n, high));\n  }\n}\n",
    "cs": "class Box {\n  private static int clamp(int n, int low, int high) {\n    return Math.Max(low, Math.Min(n, high));\n  }\n}\n",
}
