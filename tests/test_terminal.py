from foldwise.workflows.plan import Plan
from foldwise.workflows.progress import Display


def test_a_name_in_a_message_of_progress_stays_text(capsys):
    Display(Plan(), shown=True).say("Target 1 of 2: \x1b[2J[bold]:smile:")
    assert capsys.readouterr().err == "Target 1 of 2: \\x1b[2J[bold]:smile:\n"
