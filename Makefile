# SPDX-License-Identifier: GPL-2.0
VERSION := $(shell cat VERSION)

.DEFAULT_GOAL := wtread

include mk/reader.mk $(filter-out mk/reader.mk,$(wildcard mk/*.mk))
