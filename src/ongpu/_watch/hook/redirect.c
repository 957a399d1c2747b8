/* Learning that a profiler wants CUPTI, which refuses a second subscriber without telling the first.
 *
 * Two kinds of pointer change, in this process's memory only, and no code: the import slots of libraries that link
 * CUPTI (torch), and CUPTI's own symbol, which serves dlsym and libraries that are loaded later (JAX, TensorFlow).
 */
#include "hook.h"

#include <sys/mman.h>
#include <unistd.h>

#if defined __x86_64__
enum { CALL_SLOT = R_X86_64_JUMP_SLOT, ADDRESS_SLOT = R_X86_64_GLOB_DAT };
#elif defined __aarch64__
enum { CALL_SLOT = R_AARCH64_JUMP_SLOT, ADDRESS_SLOT = R_AARCH64_GLOB_DAT };
#else
enum { CALL_SLOT = -1, ADDRESS_SLOT = -1 };
#endif

typedef const struct dl_phdr_info Object;

struct change { uintptr_t original, replacement; ElfW(Sym) *symbol; };

static uintptr_t page_of(uintptr_t address) { return address & -(uintptr_t)sysconf(_SC_PAGESIZE); }

/* How the loader left the page at `address`; 0 if it is not this object's. */
static int protection_at(Object *object, uintptr_t address) {
    int protection = 0;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        uintptr_t start = object->dlpi_addr + part->p_vaddr, end = start + part->p_memsz;
        if (address < start || address >= end) continue;
        if (part->p_type == PT_GNU_RELRO && address < page_of(end)) return PROT_READ;
        if (part->p_type == PT_LOAD)
            protection = PROT_READ | (part->p_flags & PF_W ? PROT_WRITE : 0) | (part->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

/* The page keeps its other rights throughout, since other threads may be using it. */
static void store(Object *object, uintptr_t address, uintptr_t value) {
    int protection = protection_at(object, address);
    void *page = (void *)page_of(address);
    if (!protection || mprotect(page, 1, protection | PROT_WRITE)) return;
    __atomic_store_n((uintptr_t *)address, value, __ATOMIC_SEQ_CST);
    mprotect(page, 1, protection);
}

static const ElfW(Dyn) *dynamic_section(Object *object) {
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++)
        if (part->p_type == PT_DYNAMIC) return (const ElfW(Dyn) *)(object->dlpi_addr + part->p_vaddr);
    return NULL;
}

static uintptr_t number(Object *object, ElfW(Sxword) tag) {
    for (const ElfW(Dyn) *entry = dynamic_section(object); entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag) return entry->d_un.d_val;
    return 0;
}

/* The loader makes these addresses absolute, except where the section is read-only. Such an object is passed over. */
static const void *table(Object *object, ElfW(Sxword) tag) {
    uintptr_t address = number(object, tag);
    return address && protection_at(object, address) ? (const void *)address : NULL;
}

static int links_cupti(Object *object) {
    const char *names = table(object, DT_STRTAB);
    for (const ElfW(Dyn) *entry = dynamic_section(object); names && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strstr(names + entry->d_un.d_val, "libcupti")) return 1;
    return 0;
}

/* A slot that is not bound yet is left to the loader, which will find the changed symbol. */
static void change_slots(Object *object, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag, const struct change *change) {
    const ElfW(Rela) *slots = table(object, table_tag);
    size_t count = slots ? number(object, size_tag) / sizeof *slots : 0;
    for (size_t i = 0; i < count; i++) {
        int type = (int)ELF64_R_TYPE(slots[i].r_info);
        uintptr_t address = object->dlpi_addr + slots[i].r_offset;
        if ((type == CALL_SLOT || type == ADDRESS_SLOT) && *(uintptr_t *)address == change->original)
            store(object, address, change->replacement);
    }
}

static int change_object(struct dl_phdr_info *object, size_t size, void *wanted) {
    const struct change *change = wanted;
    (void)size;
    store(object, (uintptr_t)&change->symbol->st_value, change->replacement - object->dlpi_addr);
    if (links_cupti(object)) {
        change_slots(object, DT_JMPREL, DT_PLTRELSZ, change);
        change_slots(object, DT_RELA, DT_RELASZ, change);
    }
    return 0;
}

void redirect(void *cupti, const char *name, void *replacement) {
    void *original = dlsym(cupti, name), *symbol = NULL;
    Dl_info found;
    if (!dladdr1(original, &found, &symbol, RTLD_DL_SYMENT) || !symbol || strcmp(found.dli_sname, name)) return;
    struct change change = {(uintptr_t)original, (uintptr_t)replacement, symbol};
    dl_iterate_phdr(change_object, &change);
}
