# SPDX-License-Identifier: GPL-2.0
obj-m := wtsample.o
wtsample-y := kmod/main.o kmod/device.o kmod/arch/common.o
wtsample-y += kmod/arch/$(if $(CONFIG_ARM64),arm64,x86_64).o
wtsample-y += $(addprefix kmod/base/, ring.o pace.o)
wtsample-y += $(addprefix kmod/space/, handles.o space.o maps.o loans.o)
wtsample-y += $(addprefix kmod/threads/, threads.o idle.o events.o target.o outside.o)
wtsample-y += $(addprefix kmod/sample/, snapshot.o umem.o ustack.o oncpu.o ksym.o \
	patterns.o kernel_stacks.o wait_object.o mutex.o landmark.o sequel.o uprobes.o ranges.o copier.o)
wtsample-y += $(addprefix kmod/chains/, ends.o end_keys.o file_lock.o futex.o kernel_lock.o wakers.o)
wtsample-y += $(addprefix kmod/capture/, capture.o worker.o sweep.o collect.o ledger.o publish.o \
	ticker.o budget.o rate.o recall.o recipes.o placement.o chains.o)

ccflags-y := -I$(src)/include -I$(src)/kmod -I$(obj)/kmod
CFLAGS_kmod/main.o := -DWTS_VERSION='"$(shell cat $(src)/VERSION)"'

# Each PROBE_NAME section of probes.c that compiles becomes HAVE_NAME in found.h.
probe-source := $(src)/kmod/probes/probes.c
probe-names := $(shell sed -n 's/^.ifdef PROBE_//p' $(probe-source))
probe-results := $(probe-names:%=kmod/probes/%.probe)

quiet_cmd_probe = PROBE   $*
      cmd_probe = : $(KERNELRELEASE); \
	if $(CC) $(c_flags) -Wno-error -Werror=implicit-function-declaration \
		-Werror=incompatible-pointer-types -DPROBE_$* -c -o /dev/null $< 2>$@.log; \
	then echo 1; elif [ $* = SANITY ]; then cat $@.log >&2; exit 1; else echo 0; fi >$@; \
	rm -f $@.log $(depfile)

$(obj)/kmod/probes/%.probe: $(probe-source) FORCE
	$(call if_changed,probe)

# A compiler cannot tell whether a function is exported. These become HAVE_EXPORT_name.
optional-exports := cpuset_cpu_is_isolated

quiet_cmd_found = GEN     $@
      cmd_found = for name in $(probe-names); do \
	printf '\043define HAVE_%s %s\n' $$name $$(cat $(@D)/$$name.probe); done >$@; \
	for name in $(optional-exports); do \
	printf '\043define HAVE_EXPORT_%s %s\n' $$name \
		$$(grep -qsw $$name $(objtree)/Module.symvers && echo 1 || echo 0); done >>$@

$(obj)/kmod/probes/found.h: $(addprefix $(obj)/,$(probe-results)) FORCE
	$(call if_changed,found)

$(addprefix $(obj)/,$(wtsample-y)): $(obj)/kmod/probes/found.h
$(obj)/kmod/main.o: $(src)/VERSION

targets += $(probe-results) kmod/probes/found.h
