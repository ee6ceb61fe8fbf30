apiVersion: v2
name: tracerd
description: A flight recorder for the Linux scheduler, on every node
type: application
version: 0.2.0
appVersion: "0.2.0"
