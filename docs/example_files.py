"""Write the made-up files that the manual's examples use: python docs/example_files.py FOLDER"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def customers(rng, rows, first):
    """Those who use little, call often or are on the basic plan tend to leave."""
    plan = rng.choice(["basic", "plus", "pro"], rows)
    usage, calls = rng.gamma(4, 5, rows).round(1), rng.poisson(1.5, rows)
    log_odds = 0.9 * calls - 0.16 * usage + 1.2 * (plan == "basic")
    return pd.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in range(first, first + rows)],
            "joined": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D"),
            "plan": plan,
            "region": rng.choice(["north", "south", "east", "west"], rows),
            "usage": np.where(rng.random(rows) < 0.04, np.nan, usage),
            "calls": calls,
            "fee": rng.uniform(200, 1800, rows).round(2),
            "churn": np.where(log_odds + rng.logistic(size=rows) > 0, "Yes", "No"),
        }
    )


def write_workbook(rng, path, history, current):
    """The same customers as someone might keep them, with a column that is filled in only after they left."""
    history = history.assign(exit_survey=np.where(history.churn == "Yes", "sent", "not sent"))
    with pd.ExcelWriter(path, engine="xlsxwriter") as book:
        for name, sheet in {"history": history, "current": current.drop(columns="churn")}.items():
            sheet = sheet.assign(
                joined=sheet.joined.dt.strftime("%d/%m/%Y"),
                plan=sheet.plan.where(rng.random(len(sheet)) < 0.8, sheet.plan.str.upper() + " "),
                fee=sheet.fee.map("${:,.2f}".format),
            )
            sheet.to_excel(book, sheet_name=name, startrow=2, index=False, na_rep="N/A")
            book.sheets[name].write(0, 0, f"Customers ({name})")


def flats(rng, rows=300):
    area, floor = rng.uniform(25, 140, rows).round(1), rng.integers(9, size=rows)
    district = rng.choice(["centre", "river", "hills"], rows)
    price = 3000 * area + 4000 * floor + 60_000 * (district == "centre") + rng.normal(0, 15_000, rows)
    rooms = (area / 30 + rng.random(rows)).round().clip(1)
    return pd.DataFrame(
        {"area": area, "rooms": rooms, "floor": floor, "district": district, "price": price.round(-2)}
    )


def sensors(rng, people, seconds=48, rate=10):
    """Each person wears the sensor at an angle, and moves with a vigour, of their own."""
    t, parts = np.arange(seconds * rate) / rate, []
    for person in people:
        doing = np.repeat(rng.permutation(np.arange(6) % 3), len(t) // 6)
        swing = np.array([0.3, 0.8, 1.4])[doing] * rng.lognormal(0, 0.25)
        axes = {
            axis: rng.normal() + swing * np.sin(9 * t + phase) + rng.normal(0, 0.5, len(t))
            for phase, axis in enumerate(["ax", "ay"])
        }
        activity = np.array(["sit", "walk", "run"])[doing]
        parts.append(pd.DataFrame({"person": f"P{person:02}", "t": t, **axes, "activity": activity}))
    return pd.concat(parts).round(3)


def visits(rng, patients=12, days=20):
    patient, day = np.divmod(np.arange(patients * days), days)
    dose = rng.uniform(0, 10, len(day))
    score = rng.normal(50, 8, patients)[patient] + rng.normal(1, 1, patients)[patient] * dose
    names, score = [f"P{each:02}" for each in patient], score + rng.normal(size=len(day))
    return pd.DataFrame({"patient": names, "day": day, "dose": dose, "score": score}).round(2)


def measurements(rng, rows, labels):
    """Four numbers, and yes-or-no labels that follow them along a bent line."""
    X = rng.normal(size=(rows, 4)).round(3)
    table = pd.DataFrame(X, columns=["a", "b", "c", "d"])
    for label in labels:
        log_odds = X @ rng.normal(size=4) + 2 * rng.normal() * X[:, 0] * X[:, 1]
        table[label] = np.where(log_odds + rng.logistic(size=rows) > 0, "yes", "no")
    return table


def results(rng, rows=200):
    """What other people's models left: accuracies on eight data sets, and probabilities for one test set."""
    scores = rng.uniform(0.7, 0.9, (8, 1)) + rng.normal([0, 0.02, 0.03], 0.01, (8, 3))
    scores = pd.DataFrame(scores, columns=["first", "second", "third"]).assign(dataset=list("abcdefgh"))
    late = rng.random(rows) < 0.4
    chances = {
        name: rng.beta(2 + skill * late, 2 + skill * ~late) for name, skill in [("old", 1), ("new", 2)]
    }
    predictions = pd.DataFrame({"late": np.where(late, "yes", "no"), **chances})
    return {"scores": scores.round(3), "predictions": predictions.round(3)}


def write(folder):
    rng = np.random.default_rng(0)
    (folder / "tables").mkdir(parents=True, exist_ok=True)
    history, current = customers(rng, 600, 1), customers(rng, 200, 601)
    files = {
        "churn": history,
        "new": current,
        "flats": flats(rng),
        "sensors": sensors(rng, range(1, 13)),
        "newcomers": sensors(rng, range(13, 19)),
        "visits": visits(rng),
        "papers": measurements(rng, 200, ["physics", "biology"]),
        "orders": measurements(rng, 3000, ["late"]),
    } | {f"tables/table-{number:02}": measurements(rng, 150, ["class"]) for number in range(1, 11)}
    for name, table in (files | results(rng)).items():
        table.to_csv(folder / f"{name}.csv", index=False)
    write_workbook(rng, folder / "customers.xlsx", history, current)


if __name__ == "__main__":
    if len(sys.argv) != 2 or any(Path(sys.argv[1]).glob("*")):
        sys.exit("Name a new or empty folder to write the example files to.")
    write(Path(sys.argv[1]))
