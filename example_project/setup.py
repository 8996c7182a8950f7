"""Tells scrapyd-deploy what goes into the egg. The one that it writes itself leaves data out."""

from setuptools import find_packages, setup

setup(
    name="canteen",
    version="1.0",
    packages=find_packages(),
    package_data={"canteen": ["*.json"]},
    entry_points={"scrapy": ["settings = canteen.settings"]},
)
