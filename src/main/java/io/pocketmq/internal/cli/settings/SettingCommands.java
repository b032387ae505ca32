package io.pocketmq.internal.cli.settings;

import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.Losses;
import io.pocketmq.internal.cli.text.Sizes;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.Times;
import io.pocketmq.internal.cli.text.UsageException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** Reads and changes the store's settings and its key-value map. */
public final class SettingCommands {
    private static final Set<String> RETENTION = Set.of("retentionAge", "maxBytes", "whenFull");

    private SettingCommands() {}

    /** A setting and its new value. */
    static final class Setting {
        @Option(
                names = {"-k", "--key"},
                required = true,
                paramLabel = "<name>",
                description = "retentionAge, maxBytes, whenFull, maxBodyBytes, maxHeldMessages, deduplicationWindow,"
                        + " maxDeduplicationIds, autoCreateTopics or readOnly.")
        private String name = "";

        @Option(
                names = {"-v", "--value"},
                required = true,
                paramLabel = "<value>",
                description =
                        "Such as 72h, 10GiB, DROP_OLDEST or true. It overrides the application's own; '' ends that.")
        private String value = "";

        private int apply(ChangeOptions call) {
            String typed = name.strip();
            String text = value.strip();
            // RocketMQ's names for the settings that both have.
            String key = switch (typed) {
                case "fileReservedTime" -> "retentionAge";
                case "maxMessageSize" -> "maxBodyBytes";
                case "autoCreateTopicEnable" -> "autoCreateTopics";
                default -> typed;
            };
            String plain = UsageException.checking(
                    () -> plain(key, typed.equals("fileReservedTime") && text.matches("\\d+") ? text + "h" : text));
            return call.apply((mq, report) -> {
                String old = mq.admin().settings().get(key);
                Runnable change = () -> mq.admin().putSetting(key, plain);
                if (RETENTION.contains(key)) {
                    Losses.report(mq, report, () -> {
                        change.run();
                        mq.admin().makeRoomToSend();
                    });
                } else {
                    change.run();
                }
                report.say("update config success.");
                report.field("key", key);
                report.field("oldValue", old);
                report.field("value", mq.admin().settings().get(key));
                if (!plain.isEmpty()) {
                    report.say("This overrides the application's own setting, also after a restart, until -v ''.");
                }
                if (RETENTION.contains(key) && Losses.dropsOldest(mq.admin().retention())) {
                    Losses.warnOfDropping(mq, report, topic -> true);
                }
                mq.admin()
                        .status()
                        .reason()
                        .ifPresent(reason -> report.say("The store is not healthy: " + Text.sentence(reason)));
            });
        }
    }

    /** Spells an age or a size as the store takes it. Sizes count in powers of 1,024. */
    private static String plain(String key, String value) {
        if ((key.equals("retentionAge") || key.equals("deduplicationWindow")) && !value.isEmpty()) {
            return Times.duration(value).toString();
        }
        return key.endsWith("Bytes") && !value.isEmpty() && !value.equalsIgnoreCase("none")
                ? Long.toString(Sizes.parse(value))
                : value;
    }

    @Command(description = "Show the store's settings.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME})
    static int getBrokerConfig(@Mixin CommonOptions call) {
        return call.read((mq, report) -> {
            Map<String, String> settings = mq.admin().settings();
            List<String> overridden = mq.admin().overrides().keySet().stream()
                    .filter(settings::containsKey)
                    .toList();
            Map<String, String> marked = new TreeMap<>(settings);
            overridden.forEach(name -> marked.put(name, settings.get(name) + "  (an operator's override)"));
            report.pairs("settings", marked);
            report.data("settings", settings);
            report.data("overridden", overridden);
        });
    }

    @Command(description = "Change a setting of the store.")
    @Ignores({Ignores.BROKER, Ignores.CLUSTER_NAME, "-a --updateAllBroker"})
    static int updateBrokerConfig(@Mixin Setting setting, @Mixin ChangeOptions call) {
        return setting.apply(call);
    }

    @Command(description = "The same as getBrokerConfig.")
    static int getNamesrvConfig(@Mixin CommonOptions call) {
        return getBrokerConfig(call);
    }

    @Command(description = "The same as updateBrokerConfig.")
    static int updateNamesrvConfig(@Mixin Setting setting, @Mixin ChangeOptions call) {
        return setting.apply(call);
    }

    @Command(description = "Make the store refuse sends. Groups carry on.")
    @Ignores(Ignores.BROKER_NAME)
    static int wipeWritePerm(@Mixin ChangeOptions call) {
        return setReadOnly(call, true);
    }

    @Command(description = "Make the store accept sends again.")
    @Ignores(Ignores.BROKER_NAME)
    static int addWritePerm(@Mixin ChangeOptions call) {
        return setReadOnly(call, false);
    }

    private static int setReadOnly(ChangeOptions call, boolean readOnly) {
        return call.apply((mq, report) -> {
            mq.admin().putSetting("readOnly", Boolean.toString(readOnly));
            report.say((readOnly ? "wipe" : "add") + " write perm of " + mq.name() + " OK, "
                    + Text.count(mq.admin().topics().size(), "topic") + ".");
        });
    }

    /** A namespace of the key-value map. */
    static final class Namespace {
        @Option(
                names = {"-s", "--namespace"},
                required = true,
                paramLabel = "<name>",
                description = "The namespace.")
        private String name = "";
    }

    /** A key in a namespace. */
    static final class Key {
        @Option(
                names = {"-k", "--key"},
                required = true,
                paramLabel = "<key>",
                description = "The key.")
        private String name = "";
    }

    @Command(description = "Set a value in the store's key-value map.")
    static int updateKvConfig(
            @Mixin Namespace namespace,
            @Mixin Key key,
            @Option(
                            names = {"-v", "--value"},
                            required = true,
                            paramLabel = "<value>",
                            description = "The value.")
                    String value,
            @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> {
            String old = mq.admin().values(namespace.name).get(key.name);
            mq.admin().putValue(namespace.name, key.name, value);
            report.say("create or update kv config to namespace success.");
            if (old != null) {
                report.field("oldValue", old);
            }
        });
    }

    @Command(description = "Delete a value from the key-value map.")
    static int deleteKvConfig(@Mixin Namespace namespace, @Mixin Key key, @Mixin ChangeOptions call) {
        return call.apply((mq, report) -> {
            boolean present = mq.admin().values(namespace.name).containsKey(key.name);
            mq.admin().putValue(namespace.name, key.name, null);
            report.say("delete kv config from namespace success" + (present ? "." : ": there was no such key."));
        });
    }

    @Command(description = "Show a namespace of the key-value map.")
    static int getKvConfig(@Mixin Namespace namespace, @Mixin CommonOptions call) {
        return call.read((mq, report) -> report.pairs("values", mq.admin().values(namespace.name)));
    }
}
