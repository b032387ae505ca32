package io.pocketmq.internal.cli.settings;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.pocketmq.internal.acl.AccessList;
import io.pocketmq.internal.acl.Account;
import io.pocketmq.internal.acl.AddressPattern;
import io.pocketmq.internal.acl.Right;
import io.pocketmq.internal.acl.StoredAccounts;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.text.Report;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.cli.text.UsageException;
import java.io.IOException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Manages the accounts that the RocketMQ endpoint checks. No command prints a secret key. */
public final class AclCommands {
    private static final String HIDDEN = "(hidden)";

    private AclCommands() {}

    /** The account that a command is about. */
    static final class AccessKey {
        @Option(
                names = {"-a", "--accessKey"},
                required = true,
                paramLabel = "<key>",
                description = "The account's access key.")
        private String value = "";
    }

    /** What to change in an account. What is not given stays as it is. */
    static final class Edit {
        @Option(
                names = {"-s", "--secretKey"},
                paramLabel = ChangeOptions.SECRET,
                description = "The secret key; - reads it from standard input, where other users cannot see it.")
        private @Nullable String secret;

        @Option(
                names = {"-i", "--defaultTopicPerm"},
                paramLabel = "<perm>",
                description = "For topics that -t does not name: DENY, PUB, SUB or PUB|SUB. A new account has DENY.")
        private @Nullable String defaultTopic;

        @Option(
                names = {"-u", "--defaultGroupPerm"},
                paramLabel = "<perm>",
                description = "For groups that -g does not name: DENY or SUB. A new account has DENY.")
        private @Nullable String defaultGroup;

        @Option(
                names = {"-t", "--topicPerms"},
                paramLabel = "<list>",
                description = "Replaces the list, as in orders=PUB,invoices=SUB.")
        private @Nullable String topics;

        @Option(
                names = {"-g", "--groupPerms"},
                paramLabel = "<list>",
                description = "Replaces the list, as in billing=SUB.")
        private @Nullable String groups;

        @Option(
                names = {"-m", "--admin"},
                arity = "1",
                paramLabel = "true|false",
                description = "Whether it may change topics, groups and offsets.")
        private @Nullable Boolean admin;

        @Option(
                names = {"-w", "--whiteRemoteAddress"},
                paramLabel = "<addresses>",
                description = "Where the access key alone, with no secret, may do everything; '' for nowhere.")
        private @Nullable String addresses;

        private Account applyTo(Account old) {
            return new Account(
                    old.accessKey(),
                    admin == null ? old.admin() : admin,
                    defaultTopic == null ? old.defaultTopicRight() : Right.parse(defaultTopic),
                    defaultGroup == null ? old.defaultGroupRight() : Right.parse(defaultGroup),
                    topics == null ? old.topics() : StoredAccounts.parseRights(topics),
                    groups == null ? old.groups() : StoredAccounts.parseRights(groups),
                    addresses == null ? old.addresses() : addresses);
        }

        private @Nullable String secret(Terminal terminal) throws IOException {
            if (secret == null) {
                return null;
            }
            // A file may start with a byte order mark. RocketMQ trims a secret too.
            String given = secret.equals("-")
                    ? new String(terminal.in().readNBytes(4096), UTF_8).replace("\uFEFF", "")
                    : secret;
            return UsageException.checking(() -> Account.checkSecret(given.strip()));
        }
    }

    @Command(description = "Create or change an account.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME})
    static int updateAclConfig(@Mixin AccessKey key, @Mixin Edit edit, @Mixin ChangeOptions call) throws IOException {
        Account asNew = UsageException.checking(() -> edit.applyTo(Account.of(key.value.strip(), false)));
        String secret = edit.secret(call.terminal);
        return call.apply((mq, report) -> {
            AccessList before = mq.admin().accessList();
            Account account =
                    before.account(asNew.accessKey()).map(edit::applyTo).orElse(asNew);
            mq.admin().putAccount(account, secret);
            report.say("create or update plain access config success.");
            describe(account, report);
            if (before.accounts().isEmpty()) {
                report.say("This is the first account: from now on, the endpoint refuses clients that have none.");
            }
            warnIfOpen(account.addresses(), "knows this access key", report);
            warnIfOpen(before.addresses(), "can reach the port", report);
        });
    }

    @Command(description = "Delete an account.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME})
    static int deleteAccessConfig(@Mixin AccessKey key, @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> {
            mq.admin().deleteAccount(key.value.strip());
            report.say("delete plain access config account success.");
            report.field("accessKey", key.value.strip());
            if (mq.admin().accessList().accounts().isEmpty()) {
                report.say("That was the last account: the endpoint now serves every local user.");
            }
        });
    }

    @Command(description = "Show how often and when the accounts were changed.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME})
    static int clusterAclConfigVersion(@Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            AccessList list = mq.admin().accessList();
            report.table(
                            "versions",
                            "Cluster Name",
                            "Broker Name",
                            "Broker Addr",
                            "AclConfigVersionNum",
                            "AclLastUpdateTime")
                    .row(
                            mq.name(),
                            mq.name(),
                            mq.directory().toAbsolutePath().toString(),
                            list.version(),
                            list.changedAt());
        });
    }

    @Command(description = "Show the accounts, without their secret keys.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME})
    static int getAccessConfigSubCommand(@Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            AccessList list = mq.admin().accessList();
            report.field("globalWhiteRemoteAddresses", list.addresses());
            report.list("accounts");
            if (list.accounts().isEmpty()) {
                report.say(
                        "The store has no account, so the endpoint serves every local user, unless the application gives it one.");
            } else {
                warnIfOpen(list.addresses(), "can reach the port", report);
            }
            list.accounts().forEach(account -> describe(account, report.section("accounts")));
        });
    }

    @Command(description = "Set the addresses from which a client needs no account.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME, "-p --aclFileFullPath"})
    static int updateGlobalWhiteAddr(
            @Option(
                            names = {"-g", "--globalWhiteRemoteAddresses"},
                            required = true,
                            paramLabel = "<addresses>",
                            description = "Such as 127.0.0.2,127.0.1.*; '' for none.")
                    String addresses,
            @Mixin ChangeOptions call) {
        String checked = UsageException.checking(() -> AddressPattern.check(addresses));
        return call.apply((mq, report) -> {
            mq.admin().setOpenAddresses(checked);
            report.say("update global white remote addresses success.");
            report.field("globalWhiteRemoteAddresses", checked);
            warnIfOpen(checked, "can reach the port", report);
        });
    }

    private static void describe(Account account, Report report) {
        report.field("accessKey", account.accessKey());
        report.field("secretKey", HIDDEN);
        report.field("whiteRemoteAddress", account.addresses());
        report.field("admin", account.admin());
        report.field("defaultTopicPerm", account.defaultTopicRight().text());
        report.field("defaultGroupPerm", account.defaultGroupRight().text());
        report.field("topicPerms", StoredAccounts.formatRights(account.topics()));
        report.field("groupPerms", StoredAccounts.formatRights(account.groups()));
        if (account.isUnlimited()) {
            report.say("An admin account with no permission for a named topic or group may use them all.");
        }
    }

    /** Any local program can choose to connect from any loopback address. */
    private static void warnIfOpen(String addresses, String condition, Report report) {
        if (AddressPattern.coversLoopback(addresses)) {
            report.say("The list " + addresses + " has a loopback address, so every local user who " + condition
                    + " may do everything.");
        }
    }
}
