package io.pocketmq.internal.cli;

import io.pocketmq.admin.Permission;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.cli.files.FileCommands;
import io.pocketmq.internal.cli.files.TransferCommands;
import io.pocketmq.internal.cli.groups.GroupCommands;
import io.pocketmq.internal.cli.groups.OffsetCommands;
import io.pocketmq.internal.cli.groups.RelayCommand;
import io.pocketmq.internal.cli.groups.UnblockCommands;
import io.pocketmq.internal.cli.messages.HeldCommands;
import io.pocketmq.internal.cli.messages.PrintCommands;
import io.pocketmq.internal.cli.messages.QueryCommands;
import io.pocketmq.internal.cli.messages.SendCommands;
import io.pocketmq.internal.cli.options.ChangeOptions;
import io.pocketmq.internal.cli.options.CommonOptions;
import io.pocketmq.internal.cli.options.Ignores;
import io.pocketmq.internal.cli.options.Options;
import io.pocketmq.internal.cli.options.Perms;
import io.pocketmq.internal.cli.settings.AclCommands;
import io.pocketmq.internal.cli.settings.HistoryCommand;
import io.pocketmq.internal.cli.settings.SettingCommands;
import io.pocketmq.internal.cli.text.Terminal;
import io.pocketmq.internal.cli.text.Text;
import io.pocketmq.internal.cli.text.Times;
import io.pocketmq.internal.cli.text.UsageException;
import io.pocketmq.internal.cli.topics.RetentionCommands;
import io.pocketmq.internal.cli.topics.TopicCommands;
import io.pocketmq.internal.cli.watch.Doctor;
import io.pocketmq.internal.cli.watch.LagCommands;
import io.pocketmq.internal.cli.watch.MemberCommands;
import io.pocketmq.internal.cli.watch.StatusCommands;
import io.pocketmq.internal.cli.watch.Top;
import io.pocketmq.internal.remote.LocalHost;
import io.pocketmq.message.MessageId;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.nio.charset.Charset;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.TypeConversionException;

/**
 * Finds the command that was named, runs it, and turns whatever goes wrong into one line and an exit code. A command is
 * a static method with {@link Command} on it.
 */
public final class Commands {
    private static final int FAILURE = 1;
    private static final int USAGE = 2;
    private static final int HELP_WIDTH = 100;

    private record Section(String title, List<Class<?>> classes) {
        List<Method> commands() {
            return classes.stream()
                    .flatMap(type -> CommandLine.getCommandMethods(type, null).stream())
                    .sorted(Comparator.comparing(Commands::name))
                    .toList();
        }
    }

    private static final List<Section> SECTIONS = List.of(
            new Section("Watching", List.of(StatusCommands.class, LagCommands.class, Doctor.class, Top.class)),
            new Section("Topics", List.of(TopicCommands.class, RetentionCommands.class)),
            new Section(
                    "Groups",
                    List.of(
                            GroupCommands.class,
                            MemberCommands.class,
                            OffsetCommands.class,
                            RelayCommand.class,
                            UnblockCommands.class)),
            new Section("Finding messages", List.of(QueryCommands.class, PrintCommands.class)),
            new Section("Sending", List.of(SendCommands.class)),
            new Section("Held messages", List.of(HeldCommands.class)),
            new Section("Settings", List.of(SettingCommands.class, HistoryCommand.class)),
            new Section("Files", List.of(FileCommands.class, TransferCommands.class)),
            new Section("Accounts for the RocketMQ endpoint", List.of(AclCommands.class)));

    private final Terminal terminal;
    private final SortedMap<String, Method> byName = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

    private Commands(Terminal terminal) {
        this.terminal = terminal;
        SECTIONS.forEach(section -> section.commands().forEach(method -> byName.put(name(method), method)));
    }

    /** Runs a command line, and returns its exit code. */
    public static int run(Terminal terminal, String... arguments) {
        try {
            return new Commands(terminal).dispatch(new ArrayList<>(List.of(arguments)));
        } catch (RuntimeException | OutOfMemoryError e) {
            return explain(terminal, e);
        } finally {
            terminal.out().flush();
            terminal.err().flush();
        }
    }

    private int dispatch(List<String> arguments) {
        if (arguments.stream().anyMatch(argument -> argument.indexOf(0xFFFD) >= 0)) {
            throw new UsageException("An argument is not text in this locale's character set. Set LC_ALL=C.UTF-8");
        }
        int at = commandIndex(arguments);
        if (at >= arguments.size()) {
            if (arguments.contains("--version")) {
                terminal.out().println("mqadmin " + new LocalHost().version());
                return 0;
            }
            return list();
        }
        String name = arguments.remove(at);
        if (name.equalsIgnoreCase("help")) {
            if (at >= arguments.size() || arguments.get(at).equalsIgnoreCase("help")) {
                return list();
            }
            parser(find(arguments.get(at))).usage(terminal.out());
            return 0;
        }
        CommandLine parser = parser(find(name));
        return parser.execute(checkValues(parser.getCommandSpec().optionsMap(), arguments));
    }

    /**
     * Lets a value start with a dash, as in {@code -k -today}, which picocli by itself takes for {@code -t oday}. But a
     * whole flag is never a value: {@code -p $EMPTY --dry-run} must not send the body "--dry-run".
     */
    private static String[] checkValues(Map<String, OptionSpec> options, List<String> arguments) {
        List<String> kept = new ArrayList<>();
        for (int i = 0; i < arguments.size(); i++) {
            String argument = arguments.get(i);
            OptionSpec option = options.get(argument);
            boolean flagFollows = i + 1 < arguments.size()
                    && options.containsKey(arguments.get(i + 1).replaceFirst("(?s)=.*", ""));
            if (option != null && flagFollows && option.arity().min() > 0) {
                throw new UsageException(argument + " needs a value. If that is "
                        + Checks.quote(arguments.get(i + 1).replaceFirst("(?s)=.+", "=..."))
                        + ", join them with \"=\"");
            }
            boolean ignored = option != null && option.hidden() && !option.usageHelp();
            if (argument.matches("-n|--namesrvAddr")
                    && (flagFollows || i + 1 == arguments.size())
                    && options.containsKey("--dry-run")) {
                // Somebody who types -n alone may well mean a dry run.
                throw new UsageException(argument + " needs a value. For a dry run, write --dry-run");
            }
            boolean ignoredSwitch = ignored && flagFollows;
            if (!ignoredSwitch) {
                kept.add(argument);
            }
        }
        return kept.toArray(String[]::new);
    }

    /** Finds the command's name, which the options that all commands share may precede. */
    private static int commandIndex(List<String> arguments) {
        int at = 0;
        while (at < arguments.size()
                && arguments.get(at).matches("-[Dn].*|--(dir|namesrvAddr)(=.*)?|-h|--help|--json|--version")) {
            at += arguments.get(at).matches("-D|--dir|-n|--namesrvAddr") ? 2 : 1;
        }
        return at;
    }

    private int list() {
        PrintWriter out = terminal.out();
        out.println("Usage: mqadmin <command> -D <store directory> [options]");
        for (Section section : SECTIONS) {
            out.println();
            out.println(section.title());
            for (Method method : section.commands()) {
                String summary = method.getAnnotation(Command.class).description()[0];
                out.println("  " + Text.pad(name(method), 27) + summary);
            }
        }
        out.println();
        out.println("\"mqadmin help <command>\" explains one. Names work in any letter case.");
        return 0;
    }

    private Method find(String name) {
        Method method = byName.get(name);
        if (method != null) {
            return method;
        }
        String typed = name.toLowerCase(Locale.ROOT);
        List<String> near = Stream.concat(
                        Text.near(name, byName.keySet()).stream(),
                        byName.keySet().stream()
                                .filter(known -> typed.length() > 2
                                        && known.toLowerCase(Locale.ROOT).contains(typed))
                                .sorted(Comparator.comparingInt(String::length)))
                .distinct()
                .limit(3)
                .toList();
        throw new UsageException("There is no command " + Checks.quote(name) + ". "
                + (near.isEmpty()
                        ? "Run mqadmin alone for the list"
                        : "Did you mean " + String.join(" or ", near) + "?"));
    }

    private CommandLine parser(Method method) {
        CommandLine parser = new CommandLine(method, new Mixins());
        CommandSpec spec = parser.getCommandSpec().name("mqadmin " + name(method));
        spec.addOption(
                OptionSpec.builder("-h", "--help").usageHelp(true).hidden(true).build());
        Ignores ignores = method.getAnnotation(Ignores.class);
        List<String> ignored = new ArrayList<>(List.of("-n --namesrvAddr"));
        ignored.addAll(ignores == null ? List.of() : List.of(ignores.value()));
        for (String flag : ignored) {
            spec.addOption(OptionSpec.builder(flag.split(" ", -1))
                    .type(String.class)
                    .arity("0..1")
                    .hidden(true)
                    .build());
        }
        spec.usageMessage()
                .sortOptions(false)
                .sortSynopsis(false)
                .width(HELP_WIDTH)
                .longOptionsMaxWidth(34)
                .optionListHeading("%n")
                .footerHeading("%n")
                .footer(footer(spec, ignored));
        return parser.setExpandAtFiles(false)
                .setAllowOptionsAsOptionParameters(true)
                .setColorScheme(CommandLine.Help.defaultColorScheme(CommandLine.Help.Ansi.OFF))
                .registerConverter(MessageId.class, text -> Options.converting(() -> MessageId.parse(text)))
                .registerConverter(Duration.class, text -> Options.converting(() -> Times.duration(text)))
                .registerConverter(Permission.class, text -> Options.converting(() -> Perms.parse(text)))
                .registerConverter(Path.class, text -> Options.converting(() -> Options.path(text)))
                .registerConverter(Charset.class, Commands::charset)
                .setCaseInsensitiveEnumValuesAllowed(true)
                .setOut(terminal.out())
                .setErr(terminal.err())
                .setExecutionExceptionHandler((e, line, parsed) -> explain(terminal, e))
                .setParameterExceptionHandler((e, arguments) -> {
                    terminal.note("mqadmin: " + describe(e, method));
                    terminal.note("See \"mqadmin help " + name(method) + "\".");
                    return USAGE;
                });
    }

    /** The parser quotes an argument that it cannot place, and beside an account that may be its secret key. */
    private static String describe(CommandLine.ParameterException failure, Method method) {
        if (method.getDeclaringClass() != AclCommands.class
                || failure instanceof CommandLine.MissingParameterException) {
            return String.valueOf(failure.getMessage());
        }
        return failure.getArgSpec() instanceof OptionSpec option
                ? "The option " + option.longestName() + " takes " + option.paramLabel()
                : "An argument is repeated or belongs to no option. It is not shown, since it may be a secret key";
    }

    private static String[] footer(CommandSpec spec, List<String> ignored) {
        List<String> lines = new ArrayList<>();
        if (spec.options().stream().anyMatch(option -> option.paramLabel().equals("<time>"))) {
            lines.addAll(Text.wrap("", "A <time> is " + Times.FORMS + ".", HELP_WIDTH - 2));
        }
        lines.addAll(Text.wrap("", "Accepted and ignored: " + String.join(", ", ignored) + ".", HELP_WIDTH - 2));
        return lines.toArray(String[]::new);
    }

    private static Charset charset(String name) {
        try {
            return Charset.forName(name.strip());
        } catch (IllegalArgumentException e) {
            throw new TypeConversionException(Checks.quote(name) + " is not a known character set");
        }
    }

    private static int explain(Terminal terminal, Throwable failure) {
        Throwable e = failure instanceof UncheckedIOException || failure instanceof CommandLine.ExecutionException
                ? Objects.requireNonNullElse(failure.getCause(), failure)
                : failure;
        String message = e.getMessage();
        if (e instanceof NoSuchFileException) {
            message += ": no such file or directory";
        } else if (e instanceof AccessDeniedException) {
            message += ": permission denied";
        } else if (e instanceof OutOfMemoryError) {
            message = "Out of memory. Give it more, as in JAVA_OPTS=-Xmx4g";
        } else if (!(e instanceof UsageException
                || e instanceof PocketMQException
                || e instanceof IllegalArgumentException
                || e instanceof IllegalStateException
                || e instanceof IOException)) {
            e.printStackTrace(terminal.err());
            message = "That is a bug in mqadmin";
        }
        terminal.note("mqadmin: " + message);
        return e instanceof UsageException ? USAGE : FAILURE;
    }

    /** Returns a command's name. Where none is given, picocli has a placeholder in angle brackets. */
    private static String name(Method method) {
        String name = method.getAnnotation(Command.class).name();
        return name.startsWith("<") ? method.getName() : name;
    }

    /** Hands the terminal to the mixins that need it. */
    private final class Mixins implements CommandLine.IFactory {
        @Override
        public <K> K create(Class<K> type) throws Exception {
            if (type == CommonOptions.class || type == ChangeOptions.class) {
                return type.cast(
                        type == CommonOptions.class ? new CommonOptions(terminal) : new ChangeOptions(terminal));
            }
            return CommandLine.defaultFactory().create(type);
        }
    }
}
