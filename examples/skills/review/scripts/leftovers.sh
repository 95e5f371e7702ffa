#!/bin/sh
# Lists the lines that are often left behind by mistake.
grep -rnIE --exclude-dir=node_modules 'TODO|debugger|\.only\(' . || echo 'No leftovers.'
