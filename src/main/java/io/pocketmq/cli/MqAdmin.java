package io.pocketmq.cli;

import io.pocketmq.internal.cli.Commands;
import io.pocketmq.internal.cli.text.Terminal;

/** Runs {@code mqadmin}, which operates a live or stopped store. With no arguments it lists its commands. */
public final class MqAdmin {
    private MqAdmin() {}

    /** Runs one command and ends the JVM: with 0, with 1 after a failure, or with 2 for wrong usage. */
    public static void main(String[] args) {
        System.exit(Commands.run(Terminal.ofProcess(), args));
    }
}
