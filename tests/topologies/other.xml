<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
 <object type="Machine" gp_index="1" os_index="0" allowed_cpuset="0x3" allowed_nodeset="0x3" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3">
  <info name="Description" value="Invented. GPUs of AMD and Intel, a console's graphics chip, two Slingshot NICs and one for Ethernet."/>
  <object type="Package" gp_index="2" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
   <object type="NUMANode" gp_index="3" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
   <object type="Core" gp_index="4" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
    <object type="PU" gp_index="5" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
   </object>
   <object type="Bridge" gp_index="6" bridge_type="0-1" depth="0" bridge_pci="0000:[c1-c4]">
    <object type="PCIDev" gp_index="7" pci_busid="0000:c1:00.0" pci_type="0380 [1002:7408] [0000:0000] 00">
     <info name="PCIDevice" value="Instinct MI250X"/>
    </object>
    <object type="PCIDev" gp_index="9" pci_busid="0000:c2:00.0" pci_type="0200 [17db:0501] [0000:0000] 00">
     <object type="OSDev" gp_index="10" name="hsi0" osdev_type="2"/>
    </object>
    <object type="PCIDev" gp_index="11" pci_busid="0000:c3:00.0" pci_type="0200 [8086:1521] [0000:0000] 00">
     <object type="OSDev" gp_index="12" name="eth0" osdev_type="2"/>
    </object>
    <object type="PCIDev" gp_index="13" pci_busid="0000:c4:00.0" pci_type="0300 [1a03:2000] [0000:0000] 00">
     <info name="PCIDevice" value="ASPEED Graphics Family"/>
    </object>
   </object>
  </object>
  <object type="Package" gp_index="22" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2">
   <object type="NUMANode" gp_index="23" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
   <object type="Core" gp_index="24" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2">
    <object type="PU" gp_index="25" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
   </object>
   <object type="Bridge" gp_index="26" bridge_type="0-1" depth="0" bridge_pci="0000:[d1-d4]">
    <object type="PCIDev" gp_index="27" pci_busid="0000:d1:00.0" pci_type="1200 [1002:74a0] [0000:0000] 00">
     <info name="PCIDevice" value="Instinct MI300A"/>
    </object>
    <object type="PCIDev" gp_index="29" pci_busid="0000:d2:00.0" pci_type="0200 [17db:0501] [0000:0000] 00">
     <object type="OSDev" gp_index="30" name="hsi1" osdev_type="2"/>
    </object>
    <object type="PCIDev" gp_index="31" pci_busid="0000:d3:00.0" pci_type="0380 [8086:0bd6] [0000:0000] 00">
     <info name="PCIDevice" value="Data Center GPU Max"/>
    </object>
   </object>
  </object>
 </object>
</topology>
