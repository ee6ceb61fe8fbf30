apiVersion: v2
name: tracerd
description: A flight recorder for the Linux scheduler, on every node
type: application
version: 0.1.0
appVersion: "0.1.0"
