# SPDX-License-Identifier: GPL-2.0
# The Java programs that tests profile, and the sampler that stands in for the module on the host.

JAVA_HOME_17 = /usr/lib/jvm/java-17-openjdk-$(HOST_ARCH:x86_64=amd64)
TARGET_JAVA = /usr/lib/jvm/java-17-openjdk-$(TARGET:x86_64=amd64)/bin/java
JAVA_PROGRAMS = build/java/demo/Planted.class build/java/libcallback.so

guest-programs: $(JAVA_PROGRAMS)

# Java 11 is the version that wtread must refuse.
build/java/demo/Planted.class: $(wildcard tests/runtimes/java/demo/*.java)
	$(JAVA_HOME_17)/bin/javac -J-XX:TieredStopAtLevel=1 --release 11 -d build/java $^

build/java/libcallback.so: tests/runtimes/java/callback.c
	@mkdir -p $(@D)
	$(CC) $(WORKLOAD_FLAGS) $(JNI_FLAGS) -shared -fPIC -o $@ $<

JNI_FLAGS = -isystem $(JAVA_HOME_17)/include -isystem $(JAVA_HOME_17)/include/linux
build/lint/tests/runtimes/java/%.tidy: READER_FLAGS += $(JNI_FLAGS)

FUZZED_hotspot = user/runtimes/hotspot
run-fuzz_hotspot: build/fuzz/hotspot-AtRest.saved build/fuzz/hotspot-Busy.saved

build/fuzz/hotspot-%.saved: $(JAVA_PROGRAMS) build/java/sampler
	@mkdir -p $(@D)
	SAMPLER_SAVE=$@ build/java/sampler 200 -F 1000 --blame -o /dev/null -- \
		$(JAVA_HOME_17)/bin/java -Xbatch -cp $(CURDIR)/build/java demo.$*

build/bench/bin/java-job: tests/bench/Job.java
	$(JAVA_HOME_17)/bin/javac -d $(@D) $<
	printf '#!/bin/sh\nexec $(TARGET_JAVA) -cp "$${0%%/*}" Job "$$@"\n' >$@
	chmod +x $@
