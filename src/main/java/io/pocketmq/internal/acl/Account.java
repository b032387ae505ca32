package io.pocketmq.internal.acl;

import io.pocketmq.internal.arguments.Checks;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * What the holder of an access key may do. The secret key is kept apart from it, so that an account can be shown anywhere.
 *
 * @param addresses where a client needs no signature and has every right, as an {@link AddressPattern}
 */
public record Account(
        String accessKey,
        boolean admin,
        Right defaultTopicRight,
        Right defaultGroupRight,
        Map<String, Right> topics,
        Map<String, Right> groups,
        String addresses) {
    private static final Pattern ACCESS_KEY = Pattern.compile("[!-~]{1,127}");
    private static final int MAX_NAMES = 1024;
    private static final int MAX_SECRET_BYTES = 1024;

    public Account {
        if (!ACCESS_KEY.matcher(Checks.present("access key", accessKey)).matches()) {
            throw new IllegalArgumentException("An access key is 1 to 127 ASCII characters, with no space");
        }
        Checks.between("number of topics and groups of an account", topics.size() + groups.size(), 0, MAX_NAMES);
        topics.keySet().forEach(topic -> Checks.name("topic", topic));
        groups.keySet().forEach(group -> Checks.name("group", group));
        addresses = AddressPattern.check(addresses);
    }

    /** Returns an account that may do nothing, or one that may do everything. */
    public static Account of(String accessKey, boolean admin) {
        return new Account(accessKey, admin, Right.DENY, Right.DENY, Map.of(), Map.of(), "");
    }

    /** Refuses a secret key that cannot be one, without showing it. */
    public static String checkSecret(String secretKey) {
        int length = Checks.utf8("secret key", Checks.present("secret key", secretKey)).length;
        if (secretKey.isBlank() || length > MAX_SECRET_BYTES) {
            throw new IllegalArgumentException(
                    "A secret key is not blank, and has at most " + MAX_SECRET_BYTES + " bytes");
        }
        return secretKey;
    }

    public Right topicRight(String topic) {
        return isUnlimited() ? Right.PUB_SUB : topics.getOrDefault(topic, defaultTopicRight);
    }

    public Right groupRight(String group) {
        return isUnlimited() ? Right.PUB_SUB : groups.getOrDefault(group, defaultGroupRight);
    }

    /** As in RocketMQ, an administrator is held to its permissions only if it has some for named topics or groups. */
    public boolean isUnlimited() {
        return admin && topics.isEmpty() && groups.isEmpty();
    }
}
