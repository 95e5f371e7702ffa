#!/bin/sh
# Creates Temporal's two databases, or brings them up to the version of the image.
set -eu

migrate() {
  sql="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $1"
  versions="/etc/temporal/schema/postgresql/v12/$2/versioned"
  # An update fails on a database that has never been set up.
  $sql update-schema -d "$versions" && return
  $sql create
  $sql setup-schema -v 0.0
  $sql update-schema -d "$versions"
}

migrate temporal temporal
migrate temporal_visibility visibility
