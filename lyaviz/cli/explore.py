"""`lyaviz explore`: serve every app."""

import argparse

import lyaviz
from lyaviz.cli import spectra


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", nargs="?", help="quasar spectra or simulated sightlines to open the explorer on")
    add("--z", type=float, help="the redshift, if the file does not give it")
    add("--pixel-kms", type=float, help="the pixel width of a bare array of τ")
    spectra.configure_stated(add)
    add("--weights", metavar="FILE", help="your own network, in place of the shipped one")
    add("--port", type=int, default=5006, help="default: %(default)s")
    add(
        "--address",
        default="localhost",
        help="the address to listen on. Give this computer's own to serve a room: anyone who "
        "can reach it can then use the apps, and see FILE (default: %(default)s)",
    )
    add(
        "--allow-origin",
        action="append",
        default=[],
        metavar="HOST[:PORT]",
        help="another name by which browsers reach this server; may be repeated",
    )
    add("--no-browser", action="store_true", help="do not open a browser")


def run(args: argparse.Namespace) -> None:
    from lyaviz.ui import server

    server.tune()
    data = None
    if args.file:
        from lyaviz.ui.data import opening

        data = opening.dataset(args.file, args.z, args.pixel_kms, **spectra.stated(args))
    weights = args.weights and lyaviz.networks.load(args.weights)
    server.serve(data, weights, args.address, args.port, args.allow_origin, not args.no_browser)
