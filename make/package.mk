# Installing, release archives, and other processors.
PEER_TESTS += test-install
LONG_TESTS += test-dist test-dist-java test-from-source test-cross

PREFIX ?= /usr/local
LIBDIR ?= lib
MACHINE := $(shell uname -m)
DIST := orcmeta-$(VERSION)-linux-$(MACHINE)
OLD_GLIBC := scripts/conda-env glibc sysroot_linux-$(MACHINE:x86_64=64)=2.17 libgcc
OLD_GLIBC_AARCH64 := scripts/conda-env glibc-aarch64 sysroot_linux-aarch64=2.17

.PHONY: install dist dist-java

install: build
	scripts/install "$(DESTDIR)$(PREFIX)" "$(LIBDIR)" $(VERSION) \
	  $(RELEASE)/liborcmeta.so $(RELEASE)/liborcmeta.a $(RELEASE)/orcmeta

# $(call link_flags,ENVIRONMENT) sets the shell's `link` to the flags that link against that glibc.
link_flags = old=$$($(1)); root=$$(echo $$old/*-conda-linux-gnu/sysroot); \
  link="--sysroot=$$root -B$$root/usr/lib64 -L$$root/usr/lib64 -L$$root/lib64 -Wl,--allow-shlib-undefined"

# The same code, linked again against glibc 2.17. Symbol versions are only chosen when linking.
dist: library
	rm -rf target/dist
	mkdir -p target/dist/work
	scripts/static-archive $(RELEASE)/liborcmeta.a target/dist/work/liborcmeta.a
	echo '{ global: orcmeta_*; local: *; };' >target/dist/work/exports
	$(call link_flags,$(OLD_GLIBC)); \
	$(CC) $$link -shared -o target/dist/work/liborcmeta.so -Wl,-soname,$(SONAME),-z,defs,-z,now,--gc-sections \
	  -Wl,--sort-section=alignment,--version-script=target/dist/work/exports \
	  -Wl,--whole-archive target/dist/work/liborcmeta.a -Wl,--no-whole-archive,--as-needed -lpthread -ldl -lm; \
	cargo rustc $(SMALL) -p orcmeta-cli --bin orcmeta -- -Clink-args="$$link"
	scripts/install target/dist/$(DIST) lib $(VERSION) \
	  target/dist/work/liborcmeta.so $(RELEASE)/liborcmeta.a $(RELEASE)/orcmeta
	tar -C target/dist --owner=0 --group=0 --sort=name -czf target/dist/$(DIST).tar.gz $(DIST)

# $(call cross,ARCH,CARGO COMMAND) builds for another processor, and runs what it builds under QEMU.
cross = scripts/cross $(1) $(2) --locked

# With -z defs, a function that glibc 2.17 lacks fails the build, and not the user's JVM.
JNI_FOR_OLD_GLIBC = --release -p orcmeta-jni -- -Clink-args="$$link -Wl,-z,defs" -Cstrip=symbols
# Empty it to build only for this machine, which needs no cross compiler.
WITH_AARCH64 ?= $(filter x86_64,$(MACHINE))

# The release jar: the core jar with libraries for glibc 2.17, for this machine and for aarch64.
dist-java:
	$(call link_flags,$(OLD_GLIBC)); cargo rustc --locked --target-dir $(PLAIN_TARGET) $(JNI_FOR_OLD_GLIBC)
	$(call set_java_native,$(PLAIN_TARGET)/release)
ifneq ($(WITH_AARCH64),)
	$(call link_flags,$(OLD_GLIBC_AARCH64)); $(call cross,aarch64,rustc) $(JNI_FOR_OLD_GLIBC)
	install -Dp -t $(JAVA_NATIVE)/linux-aarch64 target/cross/aarch64-unknown-linux-gnu/release/$(JNI_LIBRARY)
endif
	$(MAKE) -o java-native java

test-install:
	rm -rf target/stage
	$(MAKE) install DESTDIR=$(CURDIR)/target/stage PREFIX=/opt/orcmeta
	tests/package/check target/stage/opt/orcmeta --with-orc "$$($(ORC_CPP))"

test-dist: dist
	mkdir target/dist/unpacked
	tar -C target/dist/unpacked -xzf target/dist/$(DIST).tar.gz
	tests/package/check target/dist/unpacked/$(DIST) --old-glibc "$$($(OLD_GLIBC))"

test-dist-java: dist-java
	tests/package/check-jar $(JAVA_JAR) "$$($(OLD_GLIBC))" $(MACHINE) $(if $(WITH_AARCH64),aarch64)
	($(DEMO_JAVA)) | grep -x '20 of 1000 stripes stay'

# FetchContent and `cargo install` from a git URL of HEAD, and `cargo package`.
test-from-source:
	tests/package/from-source

# Tests that start a second process cannot do so from inside QEMU.
CROSS_TESTS := -p orcmeta --lib --test tail --test wire --test transfer --test table -- --skip processes::
EXCHANGE := ORCMETA_EXCHANGE=$(CURDIR)/target/exchange
EXCHANGE_TEST := --test wire exchange -- --ignored --nocapture
CROSS_MACHINES ?= s390x aarch64

# The core tests on big-endian s390x and on aarch64; each reads what the others wrote.
test-cross:
	rm -rf target/exchange
	$(EXCHANGE) cargo test --locked --workspace $(EXCHANGE_TEST)
	for machine in $(CROSS_MACHINES); do \
	  $(call cross,$$machine,test) $(CROSS_TESTS); \
	  $(EXCHANGE) $(call cross,$$machine,test) -p orcmeta $(EXCHANGE_TEST); \
	done
	$(EXCHANGE) cargo test --locked --workspace $(EXCHANGE_TEST)
