apiVersion: v2
name: orders
description: Runs a kubestep workflow before each install and upgrade
version: 0.1.0
