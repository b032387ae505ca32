package io.pocketmq.cli;

import picocli.CommandLine.Command;

/** RocketMQ's access-control commands. They exist so that a script is told why they cannot work. */
final class AclCommands {
    private static final String SUMMARY = "Refused: see updateTopicPerm.";

    private AclCommands() {}

    @Command(description = SUMMARY)
    static int updateAclConfig() {
        return refuse();
    }

    @Command(description = SUMMARY)
    static int deleteAccessConfig() {
        return refuse();
    }

    @Command(description = SUMMARY)
    static int clusterAclConfigVersion() {
        return refuse();
    }

    @Command(description = SUMMARY)
    static int getAccessConfigSubCommand() {
        return refuse();
    }

    @Command(description = SUMMARY)
    static int updateGlobalWhiteAddr() {
        return refuse();
    }

    private static int refuse() {
        throw new UsageException("Access control has no meaning inside one JVM, where there are no accounts or"
                + " addresses. To stop reads or writes of a topic, use updateTopicPerm");
    }
}
