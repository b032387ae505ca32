package io.pocketmq;

import static com.tngtech.archunit.base.DescribedPredicate.describe;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.TOP_LEVEL_CLASSES;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.domain.properties.HasModifiers;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
    private static final JavaClasses MAIN = new ClassFileImporter()
            .importUrl(PocketMQ.class.getProtectionDomain().getCodeSource().getLocation());

    /** The public entry point, and the commands under the internal package. */
    private static final String CLI = "io.pocketmq..cli..";

    private static final String SPRING = "io.pocketmq.spring..";

    /** Each optional library, and the one package that may load it. The Spring support may load any, since it wires them together. */
    private static final Map<String, String> OPTIONAL = Map.of(
            "picocli..", CLI,
            "com.fasterxml..", CLI,
            "org.springframework..", SPRING,
            "tools.jackson..", SPRING,
            "org.junit..", "io.pocketmq.junit..",
            "net.openhft..", "io.pocketmq.chronicle..",
            "io.micrometer..", "io.pocketmq.micrometer..",
            "org.apache.kafka..", "io.pocketmq.kafka..",
            "org.apache.rocketmq..", "io.pocketmq.rocketmq..");

    private static final String[] EDGES = OPTIONAL.values().toArray(String[]::new);

    /** The rest of Agrona, its buffers and concurrent queues above all, needs a JVM flag that a library cannot set. */
    private static final Set<String> FLAG_FREE_AGRONA = Set.of(
            "org.agrona.BitUtil",
            "org.agrona.CloseHelper",
            "org.agrona.DeadlineTimerWheel",
            "org.agrona.concurrent.Agent",
            "org.agrona.concurrent.EpochClock",
            "org.agrona.concurrent.NanoClock",
            "org.agrona.concurrent.IdleStrategy");

    /** The home of {@code @GuardedBy}, which is not kept at run time. */
    private static final String COMPILE_TIME_ONLY = "com.google.errorprone.annotations.concurrent";

    private static final String[] CONSUME_PATH = {
        "io.pocketmq.internal.member", "io.pocketmq.internal.delivery", "io.pocketmq.internal.group"
    };

    @Test
    void noCycleInTheConsumePathHasMoreThanThreeClasses() {
        Map<String, Set<String>> reaches = new TreeMap<>();
        for (JavaClass type : MAIN.that(resideInAnyPackage(CONSUME_PATH))) {
            Set<String> targets = reaches.computeIfAbsent(outermost(type), name -> new TreeSet<>());
            type.getDirectDependenciesFromSelf().forEach(use -> targets.add(outermost(use.getTargetClass())));
        }
        for (String via : reaches.keySet()) {
            reaches.values().stream()
                    .filter(targets -> targets.contains(via))
                    .forEach(targets -> targets.addAll(List.copyOf(reaches.get(via))));
        }

        assertThat(reaches)
                .hasSizeGreaterThan(30)
                .allSatisfy((type, targets) -> assertThat(targets.stream()
                                .filter(other ->
                                        reaches.getOrDefault(other, Set.of()).contains(type)))
                        .hasSizeLessThanOrEqualTo(3));
    }

    @Test
    void theClassesOfTheConsumePathShareNoFields() {
        fields().that()
                .areDeclaredInClassesThat(resideInAnyPackage(CONSUME_PATH).and(TOP_LEVEL_CLASSES))
                .and()
                .areNotStatic()
                .should()
                .bePrivate()
                .check(MAIN);
    }

    @Test
    void onlyTheLedgerAcknowledgesForALiveGroup() {
        noClasses()
                .that()
                .resideInAnyPackage(CONSUME_PATH)
                .and()
                .doNotHaveSimpleName("Ledger")
                .should()
                .accessTargetWhere(
                        touches("an outcome's records", ".*\\.Records\\.(ack|stall|retire)", ".*\\.Batch\\.held"))
                .check(MAIN);
    }

    @Test
    void theConsumePathIsTheSameCodeInVirtualTime() {
        noClasses()
                .that()
                .resideInAnyPackage(CONSUME_PATH)
                .should()
                .accessTargetWhere(touches("the kind of runner", ".*Runner\\.isVirtual"))
                .check(MAIN);
    }

    @Test
    void packagesFormNoCycle() {
        slices().matching("io.(**)").should().beFreeOfCycles().check(MAIN);
    }

    @Test
    void eachOptionalLibraryIsUsedOnlyByItsOwnEdge() {
        OPTIONAL.forEach((library, edge) -> noClasses()
                .that()
                .resideOutsideOfPackages(edge, SPRING)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(library, edge)
                .check(MAIN));
    }

    @Test
    void theSpringSupportUsesOnlyThePublicApi() {
        noClasses()
                .that()
                .resideInAPackage(SPRING)
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.pocketmq.internal..", "io.pocketmq.cli..")
                .check(MAIN);
    }

    @Test
    void theCoreUsesNoLibraryButItsThree() {
        noClasses()
                .that()
                .resideOutsideOfPackages(EDGES)
                .should()
                .dependOnClassesThat()
                .resideOutsideOfPackages(
                        "java..",
                        "javax.crypto..",
                        "io.pocketmq..",
                        "org.slf4j..",
                        "org.agrona..",
                        "org.jspecify..",
                        COMPILE_TIME_ONLY)
                .check(MAIN);
    }

    @Test
    void onlyAgronaClassesThatNeedNoJvmFlagAreUsed() {
        noClasses()
                .should()
                .dependOnClassesThat(describe(
                        "are Agrona's and not known to work without a flag",
                        type -> type.getPackageName().startsWith("org.agrona")
                                && !type.getPackageName().equals("org.agrona.collections")
                                && !FLAG_FREE_AGRONA.contains(outermost(type))))
                .check(MAIN);
    }

    @Test
    void onlyTheDiskPackageTouchesFiles() {
        noClasses()
                .that()
                .resideOutsideOfPackages(EDGES)
                .and()
                .resideOutsideOfPackage("io.pocketmq.internal.disk..")
                .should()
                .accessTargetWhere(touches(
                        "a file",
                        "java\\.nio\\.file\\.(Files|FileSystems?|FileStore)\\..*",
                        "java\\.nio\\.file\\.Path\\.(toFile|toRealPath|register)",
                        "java\\.nio\\.(channels\\.\\w*File\\w*|MappedByteBuffer)\\..*",
                        "java\\.io\\.(RandomAccessFile|File|File(Input|Output)Stream|FileReader|FileWriter)\\..*"))
                .check(MAIN);
    }

    @Test
    void onlyTheThreadRunnerReadsTheSystemClocks() {
        noClasses()
                .that()
                .resideOutsideOfPackages(EDGES)
                .and()
                .resideOutsideOfPackage("io.pocketmq.testing")
                .and(describe(
                        "are not the thread runner",
                        type -> !outermost(type).equals("io.pocketmq.internal.run.ThreadRunner")))
                .should()
                .accessTargetWhere(touches(
                        "a system clock",
                        "java\\.lang\\.System\\.(nanoTime|currentTimeMillis)",
                        "java\\.time\\.\\w+\\.now",
                        "java\\.util\\.Date\\.<init>",
                        "java\\.lang\\.Thread\\.sleep"))
                .check(MAIN);
    }

    @Test
    void theLibraryLeavesItsHostAlone() {
        noClasses()
                .that()
                .resideOutsideOfPackage(CLI)
                .and()
                // A test that registers the extension asks for it to set up RocketMQ's client.
                .doNotHaveFullyQualifiedName("io.pocketmq.junit.ClientProperties")
                .should()
                .accessTargetWhere(touches(
                        "the host's streams, properties or life cycle",
                        "java\\.lang\\.System\\.(out|err|exit|setProperty|clearProperty|gc)",
                        "java\\.lang\\.Runtime\\.(addShutdownHook|exit|halt)"))
                .check(MAIN);
    }

    @Test
    void publicSignaturesMentionNeitherInternalsNorAgrona() {
        DescribedPredicate<JavaClass> hidden = resideInAnyPackage("io.pocketmq.internal..", "org.agrona..");
        List<String> leaks = new ArrayList<>();
        List<JavaClass> api = MAIN.stream()
                .filter(type -> isVisible(type) && !hidden.test(type))
                .toList();
        for (JavaClass type : api) {
            Stream.concat(type.getSuperclass().stream(), type.getInterfaces().stream())
                    .filter(parent -> parent.getAllInvolvedRawTypes().stream().anyMatch(hidden))
                    .forEach(parent -> leaks.add(type.getName() + " extends " + parent.getName()));
            type.getMembers().stream()
                    .filter(member -> isOpen(member)
                            && member.getAllInvolvedRawTypes().stream().anyMatch(hidden))
                    .forEach(member -> leaks.add(member.getFullName()));
        }

        assertThat(api).contains(MAIN.get(PocketMQ.Builder.class));
        assertThat(leaks).isEmpty();
    }

    private static DescribedPredicate<JavaAccess<?>> touches(String what, String... members) {
        String pattern = String.join("|", members);
        return describe(
                "it touches " + what,
                access -> (access.getTargetOwner().getName() + "." + access.getName()).matches(pattern));
    }

    private static String outermost(JavaClass type) {
        return type.getBaseComponentType().getName().replaceFirst("\\$.*", "");
    }

    private static boolean isVisible(JavaClass type) {
        return isOpen(type)
                && type.getEnclosingClass().map(ArchitectureTest::isVisible).orElse(true);
    }

    private static boolean isOpen(HasModifiers element) {
        return element.getModifiers().contains(JavaModifier.PUBLIC)
                || element.getModifiers().contains(JavaModifier.PROTECTED);
    }
}
