"""The dashboard, in Chromium."""

import base64

import pytest
from browsing import MARKUP, PHONE, chromium, overflows, settle, watched_page
from running_service import Service
from stores import Store

from pairbandit.cli import main


@pytest.fixture(scope="module")
def browser():
    with chromium() as opened:
        yield opened


def test_it_shows_the_variants_the_course_and_the_items_and_keeps_text_as_text(browser, store):
    with Store(store, "uniform") as past:
        past.stock({"plain": {}, "other": {}})
        past.set_variants(**{MARKUP: ("popularity", 0.5), "holdout": ("uniform", 0.5)})
        past.learn()
        for hours in (30, 5, 3):
            past.stock({MARKUP: {MARKUP: MARKUP}} if hours == 5 else {})
            made = past.decide({f"{hours}-{n}": {"user": {"id": f"{MARKUP}{n}"}} for n in range(400)})
            past.reward_many(
                [(own.event_id, None, 1.0) for n, own in enumerate(made) if own.variant == MARKUP or n % 3 == 0]
            )
            past.age(3600 * hours)
            assert past.reward(made[0].event_id, 2.0) == "late"
            past.learn()
    assert (
        main(["retrain", store, "--variant", MARKUP, "--skip", "31h..29h"]) == main(["retrain", store, "--undo"]) == 0
    )
    with Store(store) as past:
        made = past.decide({f"now-{n}": {"user": {"id": n}} for n in range(400)})
        past.reward_many(
            [(own.event_id, None, float(own.variant == MARKUP or n % 3 == 0)) for n, own in enumerate(made)]
        )
    with Service(store, key="secret") as service, watched_page(browser, service.url, password="secret") as page:
        page.goto(f"{service.url}/dashboard")
        settle(page)
        assert page.locator("figure.drawn").count() == 3 and page.locator("#broken").count() == 0
        assert "1,600" in page.inner_text("#summary") and "3 came after the wait" in page.inner_text("#summary")
        assert MARKUP in page.inner_text("#variants") and "Better than holdout" in page.inner_text("#variants")
        assert MARKUP in page.inner_text("#leading") and page.inner_text("#newest tbody th") == MARKUP
        assert MARKUP in page.locator(".legend").text_content()
        page.get_by_role("link", name="Day", exact=True).click()
        settle(page)
        assert "1,200" in page.inner_text("#summary")
        page.set_viewport_size(PHONE)
        page.goto(f"{service.url}/dashboard?until=40h")
        assert "nothing to chart" in page.inner_text("#course") and not overflows(page)

        password = "Basic " + base64.b64encode(b"anyone:secret").decode()
        assert service.call("GET", "/dashboard", Authorization="")[0] == 401
        assert service.call("DELETE", "/v1/users/u", Authorization=password)[0] == 401
