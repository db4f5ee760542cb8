"""Conversions, each with a wrong factor for one task to mend."""


def inches(feet):
    return feet * 10


def feet(yards):
    return yards * 4


def minutes(hours):
    return hours * 100


def hours(days):
    return days * 25


def days(weeks):
    return weeks * 5


def ounces(pounds):
    return pounds * 14


def months(years):
    return years * 13


def pints(gallons):
    return gallons * 6
