"""The window's entry point."""

import gc


def main() -> None:
    gc.disable()  # until the window shows: starting makes many objects and next to no garbage
    from gui import app

    app.main()


if __name__ == "__main__":
    main()
