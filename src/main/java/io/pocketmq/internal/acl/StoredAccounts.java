package io.pocketmq.internal.acl;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.store.Store;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps the accounts in the store's key-value map. Each change is forced before it returns. Thread-safe. */
public final class StoredAccounts {
    /** It is not a valid name, so no command that shows the map can name it. */
    private static final String NAMESPACE = "@acl";

    private static final String VERSION = "version";
    private static final String ADDRESSES = "addresses";
    private static final String ACCOUNT = "account/";
    private static final String SECRET = "secret/";
    private static final int MAX_ACCOUNTS = 1024;

    /** The accounts and their secret keys, from one moment. It is a class, so that printing it shows no secret. */
    public static final class Keyring {
        private final AccessList list;
        private final Map<String, String> values;

        private Keyring(AccessList list, Map<String, String> values) {
            this.list = list;
            this.values = values;
        }

        public AccessList list() {
            return list;
        }

        public String secretOf(Account account) {
            return Objects.requireNonNull(values.get(SECRET + account.accessKey()));
        }
    }

    private final Store store;

    public StoredAccounts(Store store) {
        this.store = store;
    }

    public Keyring read() {
        SortedMap<String, String> values = store.locked(() -> store.state().values(NAMESPACE));
        List<Account> accounts = new ArrayList<>();
        values.forEach((key, value) -> {
            if (key.startsWith(ACCOUNT)) {
                accounts.add(parse(key.substring(ACCOUNT.length()), value));
            }
        });
        String[] version = values.getOrDefault(VERSION, "0").split(" ", -1);
        Instant changedAt = version.length > 1 ? Instant.ofEpochMilli(Long.parseLong(version[1])) : null;
        return new Keyring(
                new AccessList(Long.parseLong(version[0]), changedAt, values.getOrDefault(ADDRESSES, ""), accounts),
                values);
    }

    /** Creates or replaces an account. One that exists keeps its secret key if none is given. */
    public void put(Account account, @Nullable String secretKey) {
        String key = account.accessKey();
        change(WriteKind.DEFINE, batch -> {
            if (store.state().value(NAMESPACE, ACCOUNT + key) == null) {
                if (secretKey == null) {
                    throw new IllegalArgumentException("The account is new, so it needs a secret key");
                }
                long count = store.state().values(NAMESPACE).keySet().stream()
                        .filter(name -> name.startsWith(ACCOUNT))
                        .count();
                Checks.between("number of accounts", count + 1, 1, MAX_ACCOUNTS);
            }
            Records.value(batch, NAMESPACE, ACCOUNT + key, format(account));
            if (secretKey != null) {
                Records.value(batch, NAMESPACE, SECRET + key, Account.checkSecret(secretKey));
            }
        });
    }

    public void delete(String accessKey) {
        change(WriteKind.SYSTEM, batch -> {
            if (store.state().value(NAMESPACE, ACCOUNT + accessKey) == null) {
                throw new IllegalArgumentException("There is no account " + Checks.quote(accessKey));
            }
            Records.value(batch, NAMESPACE, ACCOUNT + accessKey, null);
            Records.value(batch, NAMESPACE, SECRET + accessKey, null);
        });
    }

    public void setAddresses(String patterns) {
        String checked = AddressPattern.check(patterns);
        change(
                WriteKind.SYSTEM,
                batch -> Records.value(batch, NAMESPACE, ADDRESSES, checked.isEmpty() ? null : checked));
    }

    private void change(WriteKind kind, Consumer<Batch> change) {
        store.update(kind, batch -> {
            change.accept(batch);
            String before = Objects.requireNonNullElse(store.state().value(NAMESPACE, VERSION), "0");
            long version = Long.parseLong(before.split(" ", -1)[0]) + 1;
            Records.value(batch, NAMESPACE, VERSION, version + " " + store.batchMillis());
        });
        store.flush();
    }

    /** This is stored, so it must not change. No part holds a space. */
    private static String format(Account account) {
        return String.join(
                " ",
                Boolean.toString(account.admin()),
                account.defaultTopicRight().text(),
                account.defaultGroupRight().text(),
                formatRights(account.topics()),
                formatRights(account.groups()),
                account.addresses());
    }

    private static Account parse(String accessKey, String text) {
        String[] parts = text.split(" ", -1);
        return new Account(
                accessKey,
                Boolean.parseBoolean(parts[0]),
                Right.parse(parts[1]),
                Right.parse(parts[2]),
                parseRights(parts[3]),
                parseRights(parts[4]),
                parts[5]);
    }

    /** Spells rights by name as RocketMQ does: {@code orders=PUB,invoices=PUB|SUB}. */
    public static String formatRights(Map<String, Right> rights) {
        StringJoiner text = new StringJoiner(",");
        new TreeMap<>(rights).forEach((name, right) -> text.add(name + "=" + right.text()));
        return text.toString();
    }

    public static Map<String, Right> parseRights(String text) {
        Map<String, Right> rights = new TreeMap<>();
        for (String pair : text.isBlank() ? new String[0] : text.split(",", -1)) {
            String[] sides = pair.split("=", -1);
            if (sides.length != 2) {
                throw new IllegalArgumentException("Write permissions as name=PERMISSION, with commas between them");
            } else if (rights.put(sides[0].strip(), Right.parse(sides[1])) != null) {
                throw new IllegalArgumentException(
                        "The name " + Checks.quote(sides[0].strip()) + " is given two permissions");
            }
        }
        return rights;
    }
}
