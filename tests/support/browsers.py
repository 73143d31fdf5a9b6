"""Starting headless browsers, and querying the HTML report in them."""

from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from tests.support.programs import require_programs

WINDOW_SIZE = (1200, 800)
TIMEOUT_SECONDS = 10
POLL_INTERVAL_SECONDS = 0.05


def start_chromium():
    options = webdriver.ChromeOptions()
    options.binary_location, driver_path = require_programs("chromium", "chromedriver")
    options.add_argument("--headless")
    options.add_argument("--no-sandbox")
    return webdriver.Chrome(options, webdriver.ChromeService(driver_path))


def start_firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location, driver_path = require_programs("firefox", "geckodriver")
    options.add_argument("--headless")
    options.set_preference("layout.css.prefers-color-scheme.content-override", 0)  # dark
    return webdriver.Firefox(options, webdriver.FirefoxService(driver_path))


class Page:
    """The open report, queried by CSS selectors."""

    def __init__(self, browser):
        self.browser = browser

    def find_element(self, selector):
        return self.browser.find_element("css selector", selector)

    def get_texts(self, selector):
        script = (
            "return [...document.querySelectorAll(arguments[0])].map((node) => node.textContent)"
        )
        return self.browser.execute_script(script, selector)

    def get_rectangles(self, selector):
        """Return the bounding boxes of the displayed elements, relative to the viewport."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((node) => node.checkVisibility()).map((node) => node.getBoundingClientRect().toJSON())"""
        return self.browser.execute_script(script, selector)

    def wait_until(self, predicate):
        """Raise `TimeoutException` unless `predicate` becomes true. Navigation is asynchronous."""
        wait = WebDriverWait(self.browser, TIMEOUT_SECONDS, POLL_INTERVAL_SECONDS)
        wait.until(lambda _: predicate())

    def wait_for_texts(self, selector, expected):
        self.wait_until(lambda: self.get_texts(selector) == expected)
